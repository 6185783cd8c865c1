/* Which kernels a build has. */
#ifndef ASIM_KERNELS_CHOICE_H
#define ASIM_KERNELS_CHOICE_H

#include <stdbool.h>

#include "ascend_sim.h"

/* Functions name their own instruction set, so no file needs a compiler flag. */
#if defined(__x86_64__) && defined(__GNUC__)
#define ASIM_X86_KERNELS 1
#define TARGET_AVX2 __attribute__((target("avx2,fma,f16c")))
#define TARGET_AVX512 __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")))
#define TARGET_AVX512_VNNI __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#endif

/* ASIM_KERNEL_AVX512 does not imply it. */
bool asim_has_vnni(void);

static inline asim_status check_kernel(int32_t kernel) { return asim_has_kernel(kernel) ? ASIM_OK : ASIM_BAD_KERNEL; }

#endif
