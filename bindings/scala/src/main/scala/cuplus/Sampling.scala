package cuplus

/** How `choose` draws the indices of a row. */
final case class Sampling private[cuplus] (name: String, method: Int, temperature: Option[Double]) {

  /** The same, where an element x stands for the weight exp(x / temperature). */
  def ofLogits(temperature: Double): Sampling = copy(temperature = Some(temperature))

  override def toString: String = name + temperature.fold("")(it => s".ofLogits($it)")

  private[cuplus] def struct(population: Long): Array[Byte] =
    Struct.ChooseOptions(method, temperature.size, temperature.getOrElse(0), population)
}

object Sampling extends Samplings
