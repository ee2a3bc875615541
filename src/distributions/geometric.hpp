// An item takes one block and one kind of first try, where the general kernel would sort its elements by method.
template <> struct Quick<family_geometric> : QuickTries {
    using F = family_geometric;

    static INLINE u32 first_tries(i64 *out, const F::Given *given, const ItemBits &bits) {
        cuplus_share shares[F::WIDTH];
        bits.shares<method_geometric>(shares);
        bool are_short = true;
        u32 doubtful = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) are_short &= (given[i].real[0] >= 0x1p-14) & (given[i].real[0] <= 1);
        if (are_short) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < F::WIDTH; i++)
                doubtful |= try_share<method_geometric>(out + i, method_geometric::prepare(given[i]), shares[i], bits.tables) ? 0 : 1 << i;
            return doubtful;
        }
        // The medium try holds for greater p too. Long counts are left to the retry.
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) {
            const double p = given[i].real[0];
            const bool is_usable = F::is_good(given[i]) & (p >= 0x1p-26);
            const bool is_done = try_share<method_medium_geometric>(out + i, cuplus_geometric_scale(is_usable ? p : 1), shares[i], bits.tables);
            doubtful |= is_usable & is_done ? 0 : 1 << i;
        }
        return doubtful;
    }
};
