#include "common/api/host/gpu_table.h"

#include <math.h>

#include "common/base/quantity.h"
#include "common/os/table.h"

static void add_share(struct table *t, double share)
{
    table_add(t, "%s", share >= 0 && share <= 1 ? phrase_of("%.0f%%", 100 * share).text : "-");
}

void gpu_table_print(const struct gpu_status *gpus, size_t n, uint64_t offered)
{
    bool history = false;
    for (size_t i = 0; i < n; i++)
        history |= !isnan(gpus[i].free_share);
    struct table t = table_start(
        phrase_of("GPU ADDRESS UUID >BUSY >MEMORY-USED%s STATE", history ? " >WAS-FREE" : "").text);
    for (size_t i = 0; i < n; i++) {
        const struct gpu_status *g = &gpus[i];
        table_add(&t, "%u", g->number);
        TABLE_ADD_TEXTS(&t, g->address[0] ? g->address : "-", g->uuid[0] ? g->uuid : "-");
        add_share(&t, g->busy);
        if (g->memory_total)
            table_add(&t, "%s / %s", format_bytes(g->memory_used).text, format_bytes(g->memory_total).text);
        else
            table_add(&t, "-");
        if (history)
            add_share(&t, g->free_share);
        bool is_offered = offered & gpu_bit(g->number);
        table_add(&t, "%s%s%s%s", gpu_state_meaning(g->state), g->problem[0] ? ": " : "", g->problem,
                  is_offered ? "" : " (not offered by default)");
        table_colour(&t, g->state == GPU_FREE && is_offered ? COLOUR_GOOD : COLOUR_WARN);
    }
    table_print(&t);
}
