#include "core/option_value.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/class_weight.h"
#include "core/error.h"
#include "core/number.h"

_Static_assert(sizeof(mbopt_loss) == sizeof(int), "choices are read and written as int");

/* Every kind but the seed is exact as a double, with infinity for a full batch. */
static double get_number(const mbopt_option *option, const mbopt_options *options)
{
    const void *field = (const char *)options + option->offset;
    switch (option->kind) {
    case MBOPT_OPTION_SWITCH:
        return *(const bool *)field;
    case MBOPT_OPTION_REAL:
        return *(const double *)field;
    case MBOPT_OPTION_BYTES:
    case MBOPT_OPTION_INT64: {
        const int64_t count = *(const int64_t *)field;
        return count == MBOPT_FULL_BATCH ? INFINITY : (double)count;
    }
    case MBOPT_OPTION_SEED:
        return (double)*(const uint64_t *)field;
    default:
        return *(const int *)field;
    }
}

static void set_number(const mbopt_option *option, mbopt_options *options, double value)
{
    void *field = (char *)options + option->offset;
    switch (option->kind) {
    case MBOPT_OPTION_SWITCH:
        *(bool *)field = value != 0;
        break;
    case MBOPT_OPTION_REAL:
        *(double *)field = value;
        break;
    case MBOPT_OPTION_BYTES:
    case MBOPT_OPTION_INT64:
        *(int64_t *)field = isinf(value) ? MBOPT_FULL_BATCH : (int64_t)value;
        break;
    case MBOPT_OPTION_SEED:
        *(uint64_t *)field = (uint64_t)value;
        break;
    case MBOPT_OPTION_CLASS_WEIGHT: /* it is no number, and can only be reset */
        options->class_weight = NULL;
        break;
    default:
        *(int *)field = (int)value;
    }
}

void mbopt_option_reset(const mbopt_option *option, mbopt_options *options)
{
    set_number(option, options, option->initial);
}

/* The word that a number stands for, or NULL. */
static const char *word_for(const mbopt_option *option, double value)
{
    if (option->kind == MBOPT_OPTION_SWITCH)
        return value != 0 ? "true" : "false";
    for (int i = 0; option->info.choices && option->info.choices[i]; i++)
        if (value == i)
            return option->info.choices[i];
    if (option->initial == MBOPT_AUTO && value == MBOPT_AUTO)
        return "auto";
    return option->range && option->range->takes_full && value == INFINITY ? "full" : NULL;
}

/* Says what the option takes instead of `text`. */
static mbopt_status refuse(const mbopt_option *option, const char *text)
{
    char allowed[256] = "no value";
    const char *const *words = option->info.choices;
    for (int i = 0, length = 0; words && words[i] && length < (int)sizeof allowed; i++) {
        const char *joint = words[i + 1] ? ", " : " or ";
        length +=
            snprintf(allowed + length, sizeof allowed - length, "%s%s", i ? joint : "", words[i]);
    }
    const char *name = option->info.name;
    return mbopt_fail(MBOPT_ERR_USAGE, "%s%s takes %s%s, not '%.200s'", name[1] ? "--" : "-", name,
                      option->range ? option->range->text : allowed,
                      option->kind == MBOPT_OPTION_DEVICE ? "[:N]" : "", text);
}

static bool parse_digits(const char *text, uint64_t *value)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0;
}

static bool parse_word(const mbopt_option *option, const char *text, double *value)
{
    const double named[] = {MBOPT_AUTO, INFINITY};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        const char *word = word_for(option, *value = named[i]);
        if (option->range && word && strcmp(word, text) == 0)
            return true;
    }
    for (int i = 0; option->info.choices && option->info.choices[i]; i++) {
        *value = i;
        if (strcmp(option->info.choices[i], text) == 0)
            return true;
    }
    return false;
}

/* No option is negative, and "-1" must not pass for MBOPT_AUTO. */
static bool parse_number(const mbopt_option *option, const char *text, double *value)
{
    const char *end = text + strlen(text);
    if (mbopt_parse_double(text, end, value) != end || !isfinite(*value) || *value < 0)
        return false;
    return option->kind == MBOPT_OPTION_REAL ||
           (*value == floor(*value) &&
            *value <= (option->kind == MBOPT_OPTION_INT ? INT_MAX : 0x1p53));
}

static bool parse_bytes(const char *text, double *value)
{
    static const char units[] = "KMG";
    const char *end = text + strlen(text);
    const char *unit = *text ? strchr(units, toupper((unsigned char)end[-1])) : NULL;
    end -= unit != NULL;
    if (end == text || mbopt_parse_double(text, end, value) != end)
        return false;
    *value = floor(ldexp(*value, unit ? 10 * (int)(unit - units + 1) : 0));
    return *value >= 0 && *value <= 0x1p53;
}

static bool parse_device(const mbopt_option *option, const char *text, double *value, int *card)
{
    static const char prefix[] = "cuda:";
    *card = MBOPT_AUTO;
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return parse_word(option, text, value);
    uint64_t index;
    if (!parse_digits(text + strlen(prefix), &index) || index > INT_MAX)
        return false;
    *value = MBOPT_DEVICE_CUDA;
    *card = (int)index;
    return true;
}

static bool parse(const mbopt_option *option, const char *text, mbopt_options *options)
{
    double value;
    bool valid;
    switch (option->kind) {
    case MBOPT_OPTION_SEED:
        return parse_digits(text, (uint64_t *)((char *)options + option->offset));
    case MBOPT_OPTION_CLASS_WEIGHT:
        options->class_weight = mbopt_weighs_classes(text) ? text : NULL;
        return true;
    case MBOPT_OPTION_SWITCH:
        value = strcmp(text, "true") == 0;
        valid = strcmp(text, word_for(option, value)) == 0;
        break;
    case MBOPT_OPTION_CHOICE:
        valid = parse_word(option, text, &value);
        break;
    case MBOPT_OPTION_DEVICE:
        valid = parse_device(option, text, &value, &options->device_index);
        break;
    case MBOPT_OPTION_BYTES:
        valid = parse_word(option, text, &value) || parse_bytes(text, &value);
        break;
    default:
        valid = parse_word(option, text, &value) || parse_number(option, text, &value);
    }
    if (valid)
        set_number(option, options, value);
    return valid;
}

mbopt_status mbopt_option_parse(const mbopt_option *option, const char *text,
                                mbopt_options *options)
{
    if (!text)
        text = option->kind == MBOPT_OPTION_SWITCH ? "true" : "";
    return parse(option, text, options) ? MBOPT_OK : refuse(option, text);
}

/* 15 digits keep 0.1 short, and 17 are always enough. The caller's locale is set aside on this
 * thread alone, because it may write a decimal comma. */
static void format_number(double value, char text[MBOPT_OPTION_TEXT_BYTES])
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain);
    double reread = NAN;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && reread != value; digits++) {
        const int length = snprintf(text, MBOPT_OPTION_TEXT_BYTES, "%.*g", digits, value);
        mbopt_parse_double(text, text + length, &reread);
    }
    uselocale(callers);
    freelocale(plain);
}

const char *mbopt_option_format(const mbopt_option *option, const mbopt_options *options,
                                char text[MBOPT_OPTION_TEXT_BYTES])
{
    if (option->kind == MBOPT_OPTION_CLASS_WEIGHT)
        return options->class_weight ? options->class_weight : "none";
    const double value = get_number(option, options);
    const char *word = word_for(option, value);
    if (option->kind == MBOPT_OPTION_SEED)
        snprintf(text, MBOPT_OPTION_TEXT_BYTES, "%" PRIu64,
                 *(const uint64_t *)((const char *)options + option->offset));
    else if (word && option->kind == MBOPT_OPTION_DEVICE && options->device_index != MBOPT_AUTO)
        snprintf(text, MBOPT_OPTION_TEXT_BYTES, "%s:%d", word, options->device_index);
    else if (word)
        snprintf(text, MBOPT_OPTION_TEXT_BYTES, "%s", word);
    else
        format_number(value, text);
    return text;
}

mbopt_status mbopt_option_check_range(const mbopt_option *option, const mbopt_options *options)
{
    if (option->kind == MBOPT_OPTION_CLASS_WEIGHT)
        return mbopt_class_weight_check(options->class_weight);
    const double value = get_number(option, options);
    const mbopt_option_range *range = option->range;
    const bool bad_card = option->kind == MBOPT_OPTION_DEVICE && options->device_index < MBOPT_AUTO;
    if (!bad_card &&
        (word_for(option, value) || (range && value >= range->low && value <= range->high)))
        return MBOPT_OK;
    char text[MBOPT_OPTION_TEXT_BYTES];
    return refuse(option, mbopt_option_format(option, options, text));
}
