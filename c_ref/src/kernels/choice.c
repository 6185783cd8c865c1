#include "choice.h"

#ifdef ASIM_X86_KERNELS
/* Every CPU with AVX2 and FMA has F16C, which clang 14 cannot ask for. */
static bool has_avx2(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

bool asim_has_vnni(void) { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }
#else
static bool has_avx2(void) { return false; }
static bool has_avx512(void) { return false; }
bool asim_has_vnni(void) { return false; }
#endif

int32_t asim_has_kernel(int32_t kernel)
{
    switch (kernel) {
    case ASIM_KERNEL_PORTABLE: return true;
    case ASIM_KERNEL_AVX2: return has_avx2();
    case ASIM_KERNEL_AVX512: return has_avx512();
    default: return false;
    }
}
