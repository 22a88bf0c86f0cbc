/* The messages of proto/ that are about templates, accounts, and who did what. */
#include "common/model/upkeep.h"
#include "common/wire/schema.h"
#include "state.pb-c.h"

// clang-format off
#define T struct template_row
SCHEMA(template, template, NULL,
       NAME(name),
       NUMBER(kind, enum, TEMPLATE_KIND_COUNT),
       PLAIN(description, text),
       NUMBER(text, bytes, TEMPLATE_BYTES_MAX),
       PLAIN(author, text),
       TIME(changed_wall_ms));
#undef T

#define T struct allowance
SCHEMA(allowance, allowance, NULL,
       NAME(resource),
       NUMBER(held, u64, INT64_MAX),
       NUMBER(idle, u64, INT64_MAX),
       NUMBER(limit, u64, INT64_MAX),
       PLAIN(limited, flag));
#undef T

#define T struct account_row
SCHEMA(account, account, NULL,
       INNER(gateway, identity),
       PLAIN(who, text),
       ROWS(allowances, allowance, 32));
#undef T

#define T struct storage_row
SCHEMA(storage_use, storage_use, NULL,
       INNER(scheduler, identity),
       PLAIN(owner, text),
       NUMBER(bytes, u64, INT64_MAX),
       NUMBER(quota, u64, INT64_MAX));
#undef T

#define T struct act
SCHEMA(act, act, NULL,
       NUMBER(number, u64, INT64_MAX),
       TIME(wall_ms),
       INNER(user, identity),
       NAME(action),
       PLAIN(subject, text),
       NAME(outcome),
       PLAIN(detail, text));
#undef T

#define T struct act_page
SCHEMA(act_page, act_page, NULL,
       ROWS(acts, act, ACTS_PER_PAGE));
#undef T
// clang-format on
