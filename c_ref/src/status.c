#include "ascend_sim.h"

const char *asim_status_text(asim_status status)
{
    switch (status) {
    case ASIM_OK: return "success";
    case ASIM_NULL_POINTER: return "a required pointer is NULL";
    case ASIM_BAD_CHIP: return "the chip is unknown, or a field of its profile is out of range";
    case ASIM_BAD_DTYPE: return "the operator does not take these dtypes";
    case ASIM_BAD_MODE: return "a flag is neither 0 nor 1, or the round mode or another mode does not suit the call";
    case ASIM_BAD_SIZE: return "a size is out of range, too large to address, or at odds with another";
    case ASIM_BAD_VALUE: return "a limit, offset or scale attribute is out of range";
    case ASIM_OUT_OF_MEMORY: return "out of memory";
    case ASIM_UNDEFINED_NAN: return "a NaN is converted to an integer";
    case ASIM_UNDEFINED_RANGE: return "the clamped value does not fit the integer type";
    case ASIM_UNDEFINED_OVERFLOW: return "applying the zero point overflows int32";
    case ASIM_BAD_KERNEL: return "this CPU or this build lacks the kernel";
    default: return "unknown status";
    }
}
