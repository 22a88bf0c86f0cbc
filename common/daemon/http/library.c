#include "common/daemon/http/library.h"

#include <dlfcn.h>
#include <string.h>

#define LIBRARY "libmicrohttpd.so.12"

struct mhd mhd;

int mhd_load(struct error *err)
{
#define MHD_ROW(name) {"MHD_" #name, &mhd.name},
    static const struct {
        const char *name;
        void *pointer;
    } functions[] = {MHD_FUNCTIONS(MHD_ROW)};
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return error_set(err, "HTTP needs libmicrohttpd: %s", dlerror());
    for (size_t i = 0; i < LENGTH(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return error_set(err, LIBRARY " is too old: it lacks %s", functions[i].name);
        memcpy(functions[i].pointer, &function, sizeof function);
    }
    return 0;
}
