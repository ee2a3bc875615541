//! A generator's methods that differ only in their type.

use crate::abi::Abi;

/// Each fill of real values: its name, its exports without their width, and what it gives.
const STANDARD_FILLS: [(&str, &str, &str); 4] = [
    ("uniform", "rand_f", "Uniform in the open interval (0, 1)."),
    ("normal", "randn_f", "Standard normal."),
    (
        "complexUniform",
        "rand_c",
        "Pairs (real, imaginary), each part uniform in (0, 1).",
    ),
    (
        "complexNormal",
        "randn_c",
        "Pairs (real, imaginary), each part normal with variance 1/2.",
    ),
];

pub fn standard_fills() -> String {
    let mut methods = String::new();
    for (name, export, doc) in STANDARD_FILLS {
        let (check, count) = match export.ends_with('c') {
            true => (
                "\n    require(buffer.length % 2 == 0, s\"complex values need an even length, not ${buffer.length}\")",
                "buffer.length / 2",
            ),
            false => ("", "buffer.length"),
        };
        methods += &format!(
            r#"
  /** {doc} */
  final def {name}[A >: Float with Double](buffer: DeviceBuffer[A]): Unit = {{{check}
    val region = buffer.region
    if (region.element eq Element.floats) withRngFor(region)(Api.cuplus_{export}32(region, {count}, _, region.stream))
    else if (region.element eq Element.doubles) withRngFor(region)(Api.cuplus_{export}64(region, {count}, _, region.stream))
    else throw new IllegalArgumentException(s"this fill needs Float or Double elements, not $buffer")
  }}
"#
        );
    }
    format!(
        r#"package cuplus

/** The fills of device memory that take no distribution. The bound `Float with Double` admits just those
  * two element types, and unlike an implicit parameter it asks nothing of Java.
  */
abstract class StandardFills private[cuplus] () {{

  /** Makes a call that fills `target` and advances the generator, which it is given as shim.c's `open_rng` reads it. */
  private[cuplus] def withRngFor(target: Region[_])(call: Array[Long] => Unit): Unit

  /** Random 32-bit words. */
  final def bits[A >: Int](buffer: DeviceBuffer[A]): Unit = {{
    require(buffer.region.element eq Element.ints, s"random bits need Int elements, not $buffer")
    withRngFor(buffer.region)(Api.cuplus_rand_u32(buffer.region, buffer.length, _, buffer.stream))
  }}
{methods}}}
"#
    )
}

/// `RandomGenerator`'s draws from a range, whose bounds are checked as it specifies.
pub fn ranges() -> String {
    let (mut methods, mut whole_ranges) = (String::new(), String::new());
    for ty in ["Short", "Int", "Long", "Float", "Double"] {
        let element = format!("Element.{}s", ty.to_lowercase());
        methods += &format!(
            "\n  final def next{ty}(distribution: Distribution): {ty} = {element}.fromBits(nextBits(distribution, {element}))\n"
        );
    }
    for (ty, widen) in [("Int", ".toLong"), ("Long", "")] {
        whole_ranges +=
            &format!("  val All{ty}s = Distribution.integer({ty}.MinValue, {ty}.MaxValue)\n");
        methods += &format!(
            r#"
  final override def next{ty}(): {ty} = next{ty}(RangeDraws.All{ty}s)
  final override def next{ty}(bound: {ty}): {ty} = next{ty}(0, bound)

  final override def next{ty}(origin: {ty}, bound: {ty}): {ty} =
    if (origin < bound) next{ty}(Distribution.integer(origin{widen}, bound - 1L))
    else throw new IllegalArgumentException(s"the bound $bound is not above $origin")
"#
        );
    }
    for (ty, widen) in [("Float", ".toDouble"), ("Double", "")] {
        methods += &format!(
            r#"
  final override def next{ty}(): {ty} = next{ty}(Distribution.uniform())
  final override def next{ty}(bound: {ty}): {ty} = next{ty}(0, bound)

  /** A range that is too wide to measure is drawn at half its size. The origin is drawn only if no number
    * lies between it and the bound, and that takes a position too.
    */
  final override def next{ty}(origin: {ty}, bound: {ty}): {ty} =
    if (!(origin < bound && origin.isFinite && bound.isFinite))
      throw new IllegalArgumentException(s"[$origin, $bound) is no finite range")
    else if ((bound - origin).isInfinite) 2 * next{ty}(origin / 2, bound / 2)
    else if (Math.nextUp(origin) < bound) next{ty}(Distribution.uniform(origin{widen}, bound{widen}))
    else {{ nextInt(): Unit; origin }}
"#
        );
    }
    format!(
        "package cuplus

/** The draws of [[ScalarDraws]] that come in several types. */
abstract class RangeDraws private[cuplus] () extends Fills with java.util.random.RandomGenerator {{

  /** Takes one position, and gives its value in the low bits. */
  private[cuplus] def nextBits(distribution: Distribution, element: Element[_]): Long
{methods}}}

private[cuplus] object RangeDraws {{
{whole_ranges}}}
"
    )
}

/// The methods of `choose`.
pub fn samplings(abi: &Abi) -> String {
    let values: String = super::documented(abi, "CUPLUS_CHOOSE_")
        .map(|(name, doc)| {
            let own = name.to_lowercase();
            format!("\n  /**{doc} */\n  final val {own}: Sampling = new Sampling(\"{own}\", Api.CHOOSE_{name}, None)\n")
        })
        .collect();
    format!(
        "package cuplus

/** The values in the companion of [[Sampling]]. */
abstract class Samplings private[cuplus] () {{{values}}}
"
    )
}
