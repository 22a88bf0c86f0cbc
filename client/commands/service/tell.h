/* tell.h: services, for people. */
#pragma once

#include "client/commands/shared/ask.h"

void print_services(const struct service_row *rows, size_t n, bool with_owner);
/* With its replicas and its recent decisions. */
void print_service(const struct service_row *row);
/* One line: "Service web is ready: 2 of 2 replicas of 0.5 cores." */
void print_service_state(const struct service_row *row);
