/* Runs calls through the public header, for tests on other CPUs.   Usage: serve_requests KERNEL
 *
 * A request on standard input is a row of blocks, each an int64 length and that many bytes; a length of -1 is NULL.
 * They are the function's name, the profile, the config, the scalar arguments as int64, the outputs' sizes as int64,
 * and five inputs. The outputs' bytes go to standard output. Both ends are little-endian. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ascend_sim.h"

enum { NAME, PROFILE, CONFIG, NUMBERS, OUTPUT_SIZES, INPUTS, BLOCKS = INPUTS + 5, OUTPUTS = 3 };

static void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(1);
}

static void *allocate(int64_t size)
{
    void *block = malloc((size_t)size + 1);
    if (!block) fail("request", "out of memory");
    return memset(block, 0xA5, (size_t)size); /* so that an element left unwritten is no plausible zero */
}

static void *read_block(void)
{
    int64_t size;
    if (fread(&size, sizeof size, 1, stdin) != 1) fail("request", "cut short");
    if (size < 0) return NULL;
    void *block = allocate(size);
    if (fread(block, 1, (size_t)size, stdin) != (size_t)size) fail("request", "cut short");
    return block;
}

static asim_status run(int32_t kernel, void *const *block, void *y, void *scale, void *offset)
{
    const asim_profile *profile = block[PROFILE];
    const asim_chip *chip = profile ? &profile->chip : NULL;
    const void *config = block[CONFIG];
    const int64_t *n = block[NUMBERS];
    void *const *in = block + INPUTS;

#define SERVE(function, ...) \
    if (!strcmp(block[NAME], #function)) return asim_##function(__VA_ARGS__)
#define SERVE_ON_KERNEL(function, ...) \
    if (!strcmp(block[NAME], #function)) return asim_##function##_on(kernel, __VA_ARGS__)
#define SERVE_WITH_CONFIG(function, ...) SERVE(function, kernel, profile, config, __VA_ARGS__)

    SERVE_WITH_CONFIG(cast_with, n[0], in[0], y);
    SERVE(cast_deq, profile, n[0], n[1], n[2], in[0], y);
    SERVE_ON_KERNEL(trans_quant_param_v2, n[0], n[1], in[0], in[1], y);
    SERVE_WITH_CONFIG(mmad_with, n[0], n[1], n[2], 0, n[2], in[0], in[1], in[2], y);
    SERVE_ON_KERNEL(fixpipe, chip, config, n[0], n[1], in[0], n[2], in[1], y);
    SERVE_ON_KERNEL(dynamic_block_quant, chip, config, n[0], n[1], n[2], in[0], y, scale);
    SERVE_WITH_CONFIG(conv3d_accumulate_with, 0, ASIM_ALL_POSITIONS, in[0], in[1], in[2], y);
    SERVE_WITH_CONFIG(quant_conv3d_with, n[0], 0, ASIM_ALL_POSITIONS, in[0], in[1], in[2], in[3], y);
    SERVE_WITH_CONFIG(dynamic_quant, n[0], n[1], n[2], in[0], in[1], y, scale);
    SERVE_WITH_CONFIG(dynamic_quant_asymmetric, n[0], n[1], n[2], in[0], in[1], y, scale, offset);
    SERVE_WITH_CONFIG(ascend_quant_v2, n[0], n[1], n[2], in[0], in[1], in[2], y);
    SERVE_WITH_CONFIG(quantize, n[0], n[1], n[2], in[0], in[1], in[2], y);
    SERVE_WITH_CONFIG(ascend_anti_quant_v2, n[0], n[1], n[2], in[0], in[1], in[2], y);
    SERVE_WITH_CONFIG(dequant_bias, n[0], n[1], in[0], in[1], in[2], in[3], y);
    SERVE_WITH_CONFIG(dynamic_mx_quant, n[0], n[1], n[2], in[0], y, scale);
    SERVE_WITH_CONFIG(anti_mx_quant, n[0], n[1], in[0], in[1], y);
    SERVE_WITH_CONFIG(mmad_mx, n[0], n[1], n[2], 0, n[2], in[0], 0, in[1], 0, in[2], in[3], in[4], y);
    SERVE_WITH_CONFIG(quant_batch_matmul, n[0], n[1], n[2], 0, n[2], in[0], 0, in[1], 0, in[2], in[3], in[4], y);
    SERVE(shlo_quantize, config, n[0], in[0], n[1], n[2], y, NULL);
    SERVE(shlo_dequantize, config, n[0], in[0], n[1], n[2], y, NULL);
    SERVE(ngraph_quantize, config, n[0], in[0], n[1], in[1], in[2], in[3], y, NULL);
    SERVE(ngraph_dequantize, config, n[0], in[0], n[1], in[1], in[2], in[3], y, NULL);
    fail(block[NAME], "no such function");
    return ASIM_BAD_VALUE;
}

static int32_t kernel_named(const char *name)
{
    if (!strcmp(name, "portable")) return ASIM_KERNEL_PORTABLE;
    if (!strcmp(name, "avx2")) return ASIM_KERNEL_AVX2;
    if (strcmp(name, "avx512")) fail("usage", "serve_requests portable|avx2|avx512");
    return ASIM_KERNEL_AVX512;
}

int main(int argc, char **argv)
{
    int32_t kernel = kernel_named(argc == 2 ? argv[1] : "");
    while (ungetc(getchar(), stdin) != EOF) {
        void *block[BLOCKS], *output[OUTPUTS];
        for (int i = 0; i < BLOCKS; i++) block[i] = read_block();
        const int64_t *sizes = block[OUTPUT_SIZES];
        for (int i = 0; i < OUTPUTS; i++) output[i] = allocate(sizes[i]);

        asim_status status = run(kernel, block, output[0], output[1], output[2]);
        if (status != ASIM_OK) fail(block[NAME], asim_status_text(status));

        for (int i = 0; i < OUTPUTS; i++) {
            fwrite(output[i], 1, (size_t)sizes[i], stdout);
            free(output[i]);
        }
        if (fflush(stdout)) fail("reply", "not written");
        for (int i = 0; i < BLOCKS; i++) free(block[i]);
    }
    return 0;
}
