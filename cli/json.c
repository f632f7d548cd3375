#include "json.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

json_t *json_number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text_or_null(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    if (!ascii)
        return value;
    for (char *at = ascii; *at; at++)
        if (!isascii(*at))
            *at = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

void json_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *json_merge(json_t *object, json_t *more)
{
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

int json_print(json_t *object)
{
    char *text = json_dumps(object, JSON_REAL_PRECISION(DBL_DIG)); /* 17 digits would garble 0.1 */
    json_decref(object);
    if (!text)
        return report_failure(EXIT_FAILURE, "no memory for the JSON output");
    puts(text);
    free(text);
    return EXIT_SUCCESS;
}
