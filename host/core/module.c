#include "core/module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

static char library_path[PATH_MAX];
static const char *library_folder;

/* At load time, because the loader's path may be relative and the caller may change directory. */
__attribute__((constructor)) static void find_library_folder(void)
{
    Dl_info self;
    if (dladdr(library_path, &self) && realpath(self.dli_fname, library_path))
        library_folder = dirname(library_path);
}

mbopt_status mbopt_module_symbol(const char *file, const char *symbol, void **address)
{
    *address = NULL;
    if (!library_folder)
        return mbopt_fail(MBOPT_ERR_FILE, "cannot find libmbopt's folder, which holds %s", file);
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", library_folder, file);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (module)
        *address = dlsym(module, symbol);
    return *address ? MBOPT_OK : mbopt_fail(MBOPT_ERR_FILE, "%s", dlerror());
}
