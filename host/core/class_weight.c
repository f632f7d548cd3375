#include "core/class_weight.h"

#include <float.h>

#include "core/error.h"
#include "core/number.h"

/* An item ends at the first ":number" that a comma or the end follows, so a label may hold both. */
bool mbopt_class_weight_next(const char **list, mbopt_class_weight *item)
{
    const char *label = *list;
    for (const char *colon = strchr(label, ':'); colon; colon = strchr(colon + 1, ':')) {
        const char *end = colon + 1 + strcspn(colon + 1, ":,");
        *item = (mbopt_class_weight){label, colon - label, 0.0};
        if (*end != ':' && mbopt_parse_double(colon + 1, end, &item->weight) == end) {
            *list = *end ? end + 1 : NULL;
            return item->length > 0;
        }
    }
    return false;
}

mbopt_status mbopt_class_weight_check(const char *text)
{
    if (!mbopt_weighs_classes(text) || mbopt_balances_classes(text))
        return MBOPT_OK;
    mbopt_class_weight item;
    for (const char *list = text; list;)
        if (!mbopt_class_weight_next(&list, &item) ||
            !(item.weight >= 0.0 && item.weight <= FLT_MAX))
            return mbopt_fail(MBOPT_ERR_USAGE,
                              "--class-weight takes balanced, none or LABEL:W,... with each W a "
                              "number from 0 up that fits a float32, not '%.200s'",
                              text);
    return MBOPT_OK;
}
