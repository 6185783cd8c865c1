/* The Fixpipe on a matrix of accumulators. */
#include "../arguments.h"
#include "../kernels/choice.h"
#include "../kernels/elementwise.h"

/* With a word for each column. Short rows run several at a time, under as many copies of the words. */
static void run_rows(int32_t kernel, const asim_fixpipe_plan *plan, int64_t m, int64_t n, const void *acc,
                     const void *words, void *y)
{
    enum { MOST_WORDS = 1024 };
    uint64_t copies[MOST_WORDS];
    int64_t rows = min_of(max_of(MOST_WORDS / n, 1), m), y_bytes = bytes_of(plan->encoding.format);
    if (rows > 1) {
        for (int64_t row = 0; row < rows; row++) memcpy(copies + row * n, words, (size_t)n * sizeof *copies);
        words = copies;
    }
    for (int64_t row = 0; row < m; row += rows)
        asim_fixpipe_run(kernel, plan, min_of(rows, m - row) * n, (const uint8_t *)acc + row * n * 4, words, 1,
                         (uint8_t *)y + row * n * y_bytes);
}

asim_status asim_fixpipe_one(const asim_chip *chip, const asim_fixpipe_config *config, uint32_t acc, uint64_t word,
                             uint32_t *y)
{
    asim_fixpipe_plan plan;
    RETURN_IF_FAILED(asim_plan_fixpipe(chip, config, &plan));
    if (!y) return ASIM_NULL_POINTER;
    *y = asim_fixpipe_code(&plan, acc, word);
    return ASIM_OK;
}

asim_status asim_fixpipe_on(int32_t kernel, const asim_chip *chip, const asim_fixpipe_config *config, int64_t m,
                            int64_t n, const void *acc, int64_t word_count, const void *words, void *y)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    asim_fixpipe_plan plan;
    RETURN_IF_FAILED(asim_plan_fixpipe(chip, config, &plan));
    int64_t count = size_product(m, n);
    int y_bytes = bytes_of(plan.encoding.format);
    if (config->scaled ? word_count != 1 && word_count != n : word_count != 0) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(check_buffer(acc, count, 4));
    RETURN_IF_FAILED(check_buffer(words, word_count, 8));
    RETURN_IF_FAILED(check_buffer(y, count, y_bytes));

    if (word_count > 1) run_rows(kernel, &plan, m, n, acc, words, y);
    else if (count) asim_fixpipe_run(kernel, &plan, count, acc, words, 0, y);
    return ASIM_OK;
}

asim_status asim_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, int64_t m, int64_t n,
                         const void *acc, int64_t word_count, const void *words, void *y)
{
    return asim_fixpipe_on(ASIM_KERNEL_PORTABLE, chip, config, m, n, acc, word_count, words, y);
}
