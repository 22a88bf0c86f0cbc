#include "common/method/batch/planner.h"

#include "common/base/buf.h"

const struct planner *const planners[PLANNER_COUNT] = {&planner_minmin, &planner_minmin_sorted, &planner_morc,
                                                       &planner_ogive};

int parse_planner(const char *text, void *out, struct error *err)
{
    SCOPED(buf_free) struct buf known = {0};
    for (size_t i = 0; i < PLANNER_COUNT; i++) {
        if (text_equal(text, planners[i]->name)) {
            *(const struct planner **)out = planners[i];
            return 0;
        }
        buf_separate(&known, ", ");
        buf_printf(&known, "%s", planners[i]->name);
    }
    return error_set(err, "'%s' is not a planner; choose one of %s", text, buf_text(&known));
}
