package cuplus

/** Facts about the loaded library. */
object Cuplus extends CuplusCalls {

  /** Such as "1.0.0". */
  def version: String = Loader.dotted(Api.cuplus_version())

  def backend: Backend = if (Api.cuplus_backend() == Api.BACKEND_HOST) Backend.HOST else Backend.CUDA
}
