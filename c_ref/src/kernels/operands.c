#include "operands.h"

#include "host_floats.h"

#define LOADING_LOOP(name, bytes, result)                                                                     \
    FOR_EACH_KERNEL(name,                                                                                     \
                    (int64_t count, const void *RESTRICT x, const uint32_t *RESTRICT table,                   \
                     uint32_t *RESTRICT lanes, uint32_t *RESTRICT least, uint32_t *RESTRICT greatest),        \
                    uint32_t low = *least; uint32_t high = *greatest; (void)table;                            \
                    for (int64_t line = 0; line < count * bytes; line += LINE_BYTES)                          \
                        fetch_ahead(x, line + PAGE_BYTES);                                                    \
                    FOR_EACH_LANE(i, count) {                                                                 \
                        uint32_t code = lane_of(x, i, bytes);                                                 \
                        uint32_t magnitude = (lanes[i] = result) & INT32_MAX;                                 \
                        low = magnitude - 1 < low ? magnitude - 1 : low;                                      \
                        high = magnitude > high ? magnitude : high;                                           \
                    }                                                                                         \
                    *least = low; *greatest = high)

LOADING_LOOP(load_float32, 4, code);
LOADING_LOOP(load_float16, 2, widened_float16(code));
LOADING_LOOP(load_bfloat16, 2, code << 16);
LOADING_LOOP(load_int32, 4, as_code((float)as_signed(code)));
LOADING_LOOP(load_int8, 1, as_code((float)(as_signed(code ^ 0x80) - 0x80)));
LOADING_LOOP(load_byte, 1, table[code]);

/* Into the lanes from `first`. It overwrites those that follow, up to a group of them. */
static void load_run(int32_t kernel, asim_operand *operand, int64_t first, const asim_format *format, const void *codes,
                     int64_t count)
{
    int bytes = bytes_of(format);
    uint32_t spare[GROUP], *lanes = operand->codes + first;
    if (bytes == 1 && format->dtype != ASIM_INT8 && operand->tabled != format) {
        for (int code = 0; code < 256; code++) operand->table[code] = float32_code(format, (uint64_t)code);
        operand->tabled = format;
    }
    for (int64_t at = 0, length; at < count; at += length) {
        length = next_chunk(count - at);
        const void *run = zero_padded(input_at(codes, at, bytes), length, padded_count(length), bytes, spare);
        (format->dtype == ASIM_INT8       ? load_int8
         : bytes == 1                     ? load_byte
         : format->dtype == ASIM_FLOAT16  ? load_float16
         : format->dtype == ASIM_BFLOAT16 ? load_bfloat16
         : format->dtype == ASIM_INT32    ? load_int32
                                          : load_float32)[kernel](padded_count(length), run, operand->table, lanes + at,
                                                                  &operand->least, &operand->greatest);
    }
    for (int64_t i = 0; !HAS_HOST_FLOATS && i < count; i++) lanes[i] = float32_code(format, load_code(codes, i, bytes));
}

void asim_load(int32_t kernel, asim_operand *operand, const asim_format *format, const void *codes, int64_t count)
{
    forget_bounds(operand);
    load_run(kernel, operand, 0, format, codes, count);
}

FOR_EACH_KERNEL(repeat, (int64_t count, int64_t span, const uint32_t *RESTRICT codes, uint32_t *RESTRICT lanes),
                for (int64_t i = 0; i < count; i++)
                    for (int64_t at = i * span; at < (i + 1) * span; at += 32)
                        for (int lane = 0; lane < 32; lane++) lanes[at + lane] = codes[i]);

void asim_repeat(int32_t kernel, int64_t count, int64_t span, const uint32_t *codes, uint32_t *lanes)
{
    if (span == 1) memcpy(lanes, codes, (size_t)count * sizeof *codes);
    else repeat[kernel](count, span, codes, lanes);
}

void asim_load_along(int32_t kernel, asim_operand *operand, const asim_format *format, const void *codes,
                     int64_t channels, int64_t inner, int64_t at, int64_t count)
{
    int bytes = bytes_of(format);
    if (channels == 1) inner = at + count;
    int64_t channel = at / inner % channels, within = at % inner;
    forget_bounds(operand);
    for (int64_t lane = 0, length; lane < count; lane += length, within = 0) {
        length = min_of(inner == 1 ? channels - channel : inner - within, count - lane);
        if (inner == 1) {
            load_run(kernel, operand, lane, format, input_at(codes, channel, bytes), length);
            channel = 0;
        } else {
            uint32_t code = float32_code(format, load_code(codes, channel, bytes));
            repeat[kernel](1, length, &code, operand->codes + lane);
            widen_bounds(operand, code);
            channel = channel + 1 < channels ? channel + 1 : 0;
        }
    }
}
