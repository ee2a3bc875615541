// INDEPENDENT, SYSTEMATIC and STRATIFIED on the CPU: sums a row, and finds its points among the sums.
#pragma once

#include "rows.hpp"

// Whether it is quicker to count the points in each weight than to search for each point.
bool is_spread(const Choice &c) {
    return c.method == SYSTEMATIC && c.k >= c.n / 4 + BATCH && c.dst_step == c.index_bytes;
}

// The tables with which a row is searched. A row that serves few indices gets only the first.
struct SearchSizes {
    // `buckets` equal parts of the total each have the number of their first group, as a guide.
    u64 groups, buckets, cached;

    explicit SearchSizes(const Choice &c) : groups(groups_in(c.n)) {
        const bool is_busy = c.repeats * c.k >= groups / 4 && !is_spread(c);
        buckets = is_busy ? power_of_two_from(groups) : 1;
        // A long row would mostly miss a large cache, and push its other tables out of the processor's.
        cached = buckets <= 4096 ? buckets : 16;
    }

    u64 bytes() const { return (groups + 1) * sizeof(u128) + cached * (GROUP * sizeof(u64) + 4) + (buckets + 1) * 4; }
};

template <class Real> class Inversion {
  public:
    Inversion(const Choice &c, Piece &piece)
        : c(c), piece(piece), sizes(c), shift(63 - __builtin_ctzll(sizes.buckets)), starts((u128 *)piece.scratch),
          cache((u64 *)(starts + sizes.groups + 1)), cached_groups((u32 *)(cache + sizes.cached * GROUP)),
          guide(cached_groups + sizes.cached), scale(c, 1) {}

    void prepare(u64 weights) {
        const Real largest = largest_in<Real>(c, row = weights);
        if ((fault = fault_of(c, largest)) != NO_FAULT) return;
        scale = Scale<Real>(c, largest);
        for (u64 i = 0; i < sizes.cached; i++) cached_groups[i] = ~0u;
        starts[0] = {0, 0};
        if (sizes.groups == 1) starts[1] = {sums_of(0)[GROUP - 1], 0};
        else sum_groups();
        total = starts[sizes.groups];
        guide[0] = 0, guide[sizes.buckets] = (u32)sizes.groups - 1;
        for (u64 bucket = 1, group = 0; bucket < sizes.buckets; bucket++) {
            const u128 target = part_of(total, {0, bucket << shift << 1});
            while (!(target < starts[group + 1])) group++;
            guide[bucket] = (u32)group;
        }
    }

    void draw(Place place, u64 first, u64 end) {
        if (fault != NO_FAULT) return mark(c, piece, place, first, end, fault);
        if (is_spread(c)) {
            const u128 random = random_part(c, block_at(c, c.rng, place.offset));
            return c.index_bytes == 4 ? spread((i32 *)place.dst, first, end, random)
                                      : spread((i64 *)place.dst, first, end, random);
        }
        for_each_batch(c, piece, place, first, end, [&](const u128 *points, u32 count, u64 dst) {
            c.method == INDEPENDENT ? search_scattered(points, count, dst) : search_rising(points, count, dst);
        });
    }

  private:
    INLINE void to_integers(u64 *q, const Real *x, u64 groups) const {
        const Scale<Real> s = scale;
        if (has_logits(c)) {
            VECTOR_LOOP for (u64 i = 0; i < groups * GROUP; i++)
                q[i] = s.of_logit(x[i]);
        } else {
            VECTOR_LOOP for (u64 i = 0; i < groups * GROUP; i++)
                q[i] = s.of_weight(x[i]);
        }
    }

    void sum_groups() {
        Real buffer[CHUNK];
        u64 q[CHUNK];
        u128 sum = {0, 0}, *next = starts + 1;
        for (u64 first = 0; first < c.n; first += CHUNK) {
            const u32 count = (u32)lesser<u64>(CHUNK, c.n - first);
            to_integers(q, elements(buffer, c, row, first, count), groups_in(count));
            for (u64 group = 0; group < groups_in(count); group++) {
                u64 own = 0;
                VECTOR_LOOP for (u32 i = 0; i < GROUP; i++)
                    own += q[group * GROUP + i];
                *next++ = sum = sum + u128{own, 0};
            }
        }
    }

    // The running sums within a group.
    INLINE const u64 *sums_of(u32 group) {
        const u64 slot = group & (sizes.cached - 1);
        if (cached_groups[slot] != group) cached_groups[slot] = group, compute_sums(cache + slot * GROUP, group);
        return cache + slot * GROUP;
    }

    OUTLINED void compute_sums(u64 *sums, u64 group) const {
        Real buffer[GROUP];
        u64 q[GROUP], sum = 0;
        to_integers(q, elements(buffer, c, row, group * GROUP, (u32)lesser<u64>(GROUP, c.n - group * GROUP)), 1);
        for (u32 i = 0; i < GROUP; i++) sums[i] = sum += q[i];
    }

    INLINE i64 index_in(u32 group, u64 rest) {
        const u64 *sums = sums_of(group);
        u64 i = 0;
        for (u32 step = GROUP / 2; step > 0; step /= 2) i += (sums[i + step - 1] <= rest) * step;
        return (i64)((u64)group * GROUP + i);
    }

    const u32 *guide_of(u128 point) const { return guide + (point.high >> 1 >> shift); }

    INLINE u32 group_of(u128 point, u64 &rest) const {
        const u32 *range = guide_of(point);
        return find_group([&](u32 group) { return starts[group]; }, range[0], range[1], part_of(total, point), rest);
    }

    // In a long row each step misses the processor's cache, so all points take it together.
    void search_scattered(const u128 *points, u32 count, u64 dst) {
        u32 groups[BATCH];
        u64 rests[BATCH];
        const bool is_long = sizes.groups > sizes.cached;
        for (u32 i = 0; is_long && i < count; i++) __builtin_prefetch(guide_of(points[i]));
        for (u32 i = 0; is_long && i < count; i++) __builtin_prefetch(starts + *guide_of(points[i]));
        for (u32 i = 0; i < count; i++) {
            groups[i] = group_of(points[i], rests[i]);
            if (!is_long) continue;
            const u64 address = row + (u64)groups[i] * GROUP * c.weights_step;
            for (u32 part : {0u, GROUP / 2, GROUP - 1})
                __builtin_prefetch((const void *)(address + part * c.weights_step));
        }
        for (u32 i = 0; i < count; i++) put(c, dst, i, index_in(groups[i], rests[i]));
    }

    void search_rising(const u128 *points, u32 count, u64 dst) {
        u64 rest;
        u32 group = group_of(points[0], rest);
        for (u32 i = 0; i < count; i++) {
            const u128 target = part_of(total, points[i]);
            while (!(target < starts[group + 1])) group++;
            put(c, dst, i, index_in(group, target.low - starts[group].low));
        }
    }

    // SYSTEMATIC, a weight at a time. The number of points under each running sum comes from doubles,
    // and from the exact integers wherever doubles leave a doubt.
    template <class Index> void spread(Index *dst, u64 j, u64 end, u128 random) const {
        const double k = (double)c.k, density = k / approximately(total), offset = approximately(random) * 0x1p-128 * k;
        Real buffer[CHUNK];
        u64 sums[CHUNK], rest;
        double places[CHUNK];
        i64 counts[CHUNK];
        for (u64 first = (u64)group_of(point_of(c, j, random), rest) * GROUP; j < end; first += CHUNK) {
            const u32 count = (u32)lesser<u64>(CHUNK, c.n - first);
            const u128 start = starts[first / GROUP];
            to_integers(sums, elements(buffer, c, row, first, count), groups_in(count));
            for (u64 i = 0, sum = 0; i < count; i++) places[i] = (double)(i64)(sums[i] = sum += sums[i]);
            // Point j has the place j + 1, which keeps every place positive.
            const double base = approximately(start) * density + (1 - offset);
            u64 doubts = 0;
            for (u32 i = 0; i < count; i++) {
                const double place = places[i] = places[i] * density + base, nearest = place + 0x1p52 - 0x1p52;
                counts[i] = (i64)rounded(place) - (place < nearest);
                doubts += __builtin_fabs(place - nearest) < k * 0x1p-47;
            }
            for (u32 i = 0; doubts > 0 && i < count; i++) {
                const u64 near = std::clamp<u64>(rounded(places[i]), 1, c.k) - 1;
                counts[i] = (i64)near + (part_of(total, point_of(c, near, random)) < start + u128{sums[i], 0});
            }
            for (u32 i = 0; i < count; i++) {
                // Writing a fixed number avoids a branch, and later weights overwrite the surplus.
                const u64 stop = (u64)counts[i], ahead = 32 / sizeof(Index);
                const Index index = (Index)(c.first + first + i);
                if (stop - j <= ahead && j + ahead <= end) {
                    VECTOR_LOOP for (u64 m = 0; m < ahead; m++)
                        dst[j + m] = index;
                    j = stop;
                } else {
                    for (const u64 last = lesser(stop, end); j < last; j++) dst[j] = index;
                }
            }
        }
    }

    const Choice &c;
    Piece &piece;
    const SearchSizes sizes;
    const int shift;
    u128 *const starts;
    u64 *const cache;
    u32 *const cached_groups, *const guide;
    Scale<Real> scale;
    u64 row = 0;
    u128 total = {};
    Fault fault = NO_FAULT;
};
