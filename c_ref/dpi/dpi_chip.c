/* Readings by name for ascend_sim_pkg.sv, as a plusarg would give them. */
#include "../src/questions.h"
#include "shim.h"

typedef struct {
    const char *name;
    size_t offset;
    const char *readings; /* in the order of their constants */
} question;

#define QUESTION(part, field, count, readings) {#field, offsetof(asim_profile, part.field), readings},

static const question questions[] = {FOR_EACH_QUESTION(QUESTION)};

/* The place of `word` among words that single spaces separate, or -1. */
static int32_t place_among(const char *words, const char *word)
{
    for (int32_t place = 0; *words; place++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && !strncmp(words, word, length)) return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

static const question *question_named(const char *name)
{
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        if (!strcmp(questions[i].name, name)) return &questions[i];
    return NULL;
}

/* Empty for a name that is no question's. */
DPI_EXPORT const char *asim_dpi_readings_of(const char *name)
{
    const question *asked = question_named(name);
    return asked ? asked->readings : "";
}

DPI_EXPORT asim_status asim_dpi_set_reading(uint32_t *profile_words, const char *name, const char *reading)
{
    const question *asked = question_named(name);
    int32_t choice = asked ? place_among(asked->readings, reading) : -1;
    if (choice < 0) return ASIM_BAD_VALUE;
    asim_profile profile;
    reverse_fields(&profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile.chip);
    RETURN_IF_FAILED(asim_check_profile(&profile));
    memcpy((char *)&profile + asked->offset, &choice, sizeof choice);
    reverse_fields(profile_words, &profile, sizeof profile);
    return ASIM_OK;
}
