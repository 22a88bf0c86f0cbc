/* caller.h: who is at the other end of an HTTPS request, by the certificate that they showed. */
#pragma once

#include "common/daemon/http/http.h"
#include "common/os/authorities.h"

int caller_identify(const struct http_request *r, const struct authorities *trusted, struct identity *who,
                    struct error *err);
