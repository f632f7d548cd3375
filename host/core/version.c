#include "mbopt.h"

const char *mbopt_version(void)
{
    return MBOPT_VERSION;
}
