/* mbopt devices */
#include <stdlib.h>

#include "arguments.h"
#include "commands.h"
#include "json.h"
#include "report.h"

static const struct argp_option flags[] = {JSON_FLAG, QUIET_FLAG, {0}};

static const command_syntax syntax = {
    .flags = flags,
    .about = "Lists the CPU and each CUDA card by the name that --device takes, or says why no "
             "card can be used.\v"
             "Examples:\n"
             "  mbopt devices\n"
             "  mbopt devices --json",
};

/* Adds the device to `list`, or prints its line if there is no list. */
static int show(mbopt_device device, int index, json_t *list)
{
    mbopt_device_info info = {.size = sizeof info};
    const int status = report_status(mbopt_device_describe(device, index, &info));
    if (status != EXIT_SUCCESS)
        return status;
    char id[32] = "cpu";
    if (device == MBOPT_DEVICE_CUDA)
        snprintf(id, sizeof id, "cuda:%d", index);

    const double gibibytes = (double)info.memory / (1 << 30);
    if (list)
        json_array_append_new(list, json_pack("{ss so si si sI}", "device", id, "name",
                                              json_text_or_null(info.name), "processors",
                                              info.processors, "capability", info.capability,
                                              "memory", (json_int_t)info.memory));
    else if (device == MBOPT_DEVICE_CUDA)
        printf("%-7s %s, sm_%d, %d multiprocessors, %.1f GiB\n", id, info.name, info.capability,
               info.processors, gibibytes);
    else
        printf("%-7s %s, %d core%s, %.1f GiB\n", id, info.name, info.processors,
               info.processors == 1 ? "" : "s", gibibytes);
    return EXIT_SUCCESS;
}

int run_devices(int argc, char **argv)
{
    const command_arguments arguments = arguments_parse(&syntax, argc, argv);
    json_t *list = arguments.json ? json_array() : NULL;
    int status = show(MBOPT_DEVICE_CPU, 0, list), cards = 0;
    const char *no_cuda = mbopt_cuda_device_count(&cards) == MBOPT_OK ? NULL : mbopt_last_error();
    for (int card = 0; card < cards && status == EXIT_SUCCESS; card++)
        status = show(MBOPT_DEVICE_CUDA, card, list);

    if (status == EXIT_SUCCESS && arguments.json)
        status = json_print(
            json_pack("{sO so}", "devices", list, "cuda_error", json_text_or_null(no_cuda)));
    else if (status == EXIT_SUCCESS && no_cuda)
        printf("%-7s none: %s\n", "cuda", no_cuda);
    json_decref(list);
    return status;
}
