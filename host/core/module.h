/* Parts of the library that are slow to load, or may be absent, are loaded when first used. */
#pragma once

#include "mbopt.h"

/* Loads the module `file` from the folder that holds libmbopt, and looks up `symbol` in it.
 * The module stays loaded. Fails with MBOPT_ERR_FILE and the loader's own message. */
mbopt_status mbopt_module_symbol(const char *file, const char *symbol, void **address);
