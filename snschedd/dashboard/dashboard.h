/* dashboard.h: the files of www/, built into the scheduler. They hold no data, so they need no token. */
#pragma once

#include "common/daemon/http/http.h"

http_handler dashboard_handle;
