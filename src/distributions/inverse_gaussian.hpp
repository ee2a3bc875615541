#ifdef INSTRUCTION_SET
template <> constexpr int DERIVED_BLOCKS<method_inverse_gaussian_f64> = 1;
#endif
