// The vector instructions for which Weft has kernels of their own.
#pragma once

namespace weft::layout {

// Each includes those before it.
enum class InstructionSet { portable, avx2, avx512 };

#ifdef __x86_64__
#define WEFT_TARGET_AVX2 gnu::target("avx2")
#define WEFT_TARGET_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vl")

inline InstructionSet best_instruction_set() {
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return InstructionSet::avx512;
  return __builtin_cpu_supports("avx2") ? InstructionSet::avx2 : InstructionSet::portable;
}
#else
inline InstructionSet best_instruction_set() { return InstructionSet::portable; }
#endif

} // namespace weft::layout
