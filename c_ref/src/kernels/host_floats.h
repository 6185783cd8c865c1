/* The host's floats, in IEEE 754's default mode whatever the caller's is.
 *
 * Between the two calls a kernel may use a lone multiplication, conversion or double-precision reciprocal, or a
 * division in assembly. Those leave -ffast-math nothing to fuse, reorder or approximate. The kernel must tell a NaN by
 * its bits, and ignore its sign and payload. */
#ifndef ASIM_KERNELS_HOST_FLOATS_H
#define ASIM_KERNELS_HOST_FLOATS_H

#include <stdint.h>

typedef struct {
    uint64_t control, flags;
} host_float_state;

/* Not with -mfpmath=387, whose unit has a control word of its own. */
#if defined(__GNUC__) && defined(__x86_64__) && defined(__SSE2_MATH__) && \
    (__FLT_EVAL_METHOD__ == 0 || __FLT_EVAL_METHOD__ == 16)

enum { HAS_HOST_FLOATS = 1, MXCSR_DEFAULT = 0x1F80, MXCSR_FLAGS = 0x3F };

static inline void write_mxcsr(uint32_t value) { __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory"); }

static inline host_float_state borrow_host_floats(void)
{
    uint32_t mxcsr;
    __asm__ volatile("stmxcsr %0" : "=m"(mxcsr) : : "memory");
    host_float_state callers = {mxcsr & ~(uint32_t)MXCSR_FLAGS, mxcsr & MXCSR_FLAGS};
    if (callers.control != MXCSR_DEFAULT) write_mxcsr(MXCSR_DEFAULT);
    return callers;
}

static inline void return_host_floats(host_float_state callers)
{
    write_mxcsr((uint32_t)(callers.control | callers.flags));
}

#elif defined(__GNUC__) && defined(__aarch64__)

enum { HAS_HOST_FLOATS = 1 };

static inline void write_fpcr(uint64_t value) { __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory"); }

static inline host_float_state borrow_host_floats(void)
{
    host_float_state callers;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(callers.control), "=r"(callers.flags) : : "memory");
    if (callers.control) write_fpcr(0);
    return callers;
}

static inline void return_host_floats(host_float_state callers)
{
    if (callers.control) write_fpcr(callers.control);
    __asm__ volatile("msr fpsr, %0" : : "r"(callers.flags) : "memory");
}

#else

/* The general code serves the calls that would need them. */
enum { HAS_HOST_FLOATS = 0 };

static inline host_float_state borrow_host_floats(void)
{
    host_float_state none = {0, 0};
    return none;
}

static inline void return_host_floats(host_float_state callers) { (void)callers; }

#endif

#endif
