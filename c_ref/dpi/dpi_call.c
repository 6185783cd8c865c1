/* Carries arrays across DPI-C one code at a time, since Verilator 5.006 cannot pass a dynamic array as an open one.
 * Lengths are checked here and not in the package, because a simulator may run on for a while after $fatal. */
#include <stdio.h>
#include <stdlib.h>

#include "shim.h"

enum { SENT_BYTES = 8 };

typedef struct {
    void *codes;
    int64_t count;
    int bytes;
} code_array;

struct asim_dpi_call {
    code_array *arrays;
    int made, taken;
    char problem[160];
};

/* A call that could not be allocated is NULL, and reports that as its problem. */
bool asim_dpi_is_sound(const asim_dpi_call *call) { return call && !call->problem[0]; }

static void refuse(asim_dpi_call *call, const char *problem)
{
    if (asim_dpi_is_sound(call)) snprintf(call->problem, sizeof call->problem, "%s", problem);
}

void asim_dpi_record(asim_dpi_call *call, asim_status status)
{
    if (status != ASIM_OK) refuse(call, asim_status_text(status));
}

void asim_dpi_record_at(asim_dpi_call *call, asim_status status, int64_t undefined_at)
{
    if (asim_dpi_is_sound(call) && in_range(status, ASIM_UNDEFINED_NAN, ASIM_UNDEFINED_OVERFLOW))
        snprintf(call->problem, sizeof call->problem, "the source is undefined for x[%lld]: %s",
                 (long long)undefined_at, asim_status_text(status));
    asim_dpi_record(call, status);
}

static void *allocate(asim_dpi_call *call, code_array *array, int64_t count, int bytes)
{
    array->codes = calloc((size_t)max_of(count, 1), (size_t)bytes);
    array->count = array->codes ? count : 0;
    array->bytes = bytes;
    if (!array->codes) asim_dpi_record(call, ASIM_OUT_OF_MEMORY);
    return array->codes;
}

/* The bytes of one code, or 0 after a problem. A SystemVerilog array's length is an int. */
static int checked_width(asim_dpi_call *call, int32_t dtype, int64_t count)
{
    const asim_format *format = asim_format_of(dtype);
    if (!format) asim_dpi_record(call, ASIM_BAD_DTYPE);
    if (!in_range(count, 0, INT32_MAX)) asim_dpi_record(call, ASIM_BAD_SIZE);
    return format && asim_dpi_is_sound(call) ? bytes_of(format) : 0;
}

int64_t asim_dpi_length(const asim_dpi_call *call, int which)
{
    return asim_dpi_is_sound(call) ? call->arrays[which].count : 0;
}

const void *asim_dpi_input(asim_dpi_call *call, const char *name, bool is_optional, int32_t dtype, int64_t count)
{
    if (!asim_dpi_is_sound(call)) return NULL;
    code_array *array = &call->arrays[call->taken++];
    int bytes = is_optional && array->count == 0 ? 0 : checked_width(call, dtype, count);
    if (!bytes) return NULL;
    if (array->count != count) {
        snprintf(call->problem, sizeof call->problem, "%s has %lld elements, where the sizes need %lld", name,
                 (long long)array->count, (long long)count);
        return NULL;
    }
    /* Narrowing in place is safe in this order: each code lands at or before where it was read. */
    for (int64_t i = 0; i < count; i++) store_code(array->codes, i, bytes, load_code(array->codes, i, SENT_BYTES));
    array->bytes = bytes;
    return array->codes;
}

void *asim_dpi_output(asim_dpi_call *call, int32_t dtype, int64_t count)
{
    if (count == 0) refuse(call, "the result has no elements, so there would be nothing to check");
    int bytes = checked_width(call, dtype, count);
    return bytes ? allocate(call, &call->arrays[call->made++], count, bytes) : NULL;
}

DPI_EXPORT asim_dpi_call *asim_dpi_begin(int32_t arrays)
{
    asim_dpi_call *call = (asim_dpi_call *)calloc(1, sizeof *call);
    if (!call) return NULL;
    call->arrays = (code_array *)calloc((size_t)arrays, sizeof *call->arrays);
    if (!call->arrays) asim_dpi_record(call, ASIM_OUT_OF_MEMORY);
    return call;
}

DPI_EXPORT void asim_dpi_add_input(asim_dpi_call *call, int32_t count)
{
    if (asim_dpi_is_sound(call)) allocate(call, &call->arrays[call->made++], count, SENT_BYTES);
}

/* Sets an element of the input that was added last. */
DPI_EXPORT void asim_dpi_put(asim_dpi_call *call, int32_t index, uint64_t code)
{
    if (asim_dpi_is_sound(call)) store_code(call->arrays[call->made - 1].codes, index, SENT_BYTES, code);
}

DPI_EXPORT const char *asim_dpi_status_text(asim_status status) { return asim_status_text(status); }

DPI_EXPORT const char *asim_dpi_problem(const asim_dpi_call *call)
{
    return call ? call->problem : asim_status_text(ASIM_OUT_OF_MEMORY);
}

DPI_EXPORT int32_t asim_dpi_output_count(const asim_dpi_call *call, int32_t which)
{
    return (int32_t)asim_dpi_length(call, which);
}

DPI_EXPORT uint64_t asim_dpi_get(const asim_dpi_call *call, int32_t which, int32_t index)
{
    return load_code(call->arrays[which].codes, index, call->arrays[which].bytes);
}

DPI_EXPORT void asim_dpi_end(asim_dpi_call *call)
{
    if (!call) return;
    for (int i = 0; i < call->made; i++) free(call->arrays[i].codes);
    free(call->arrays);
    free(call);
}
