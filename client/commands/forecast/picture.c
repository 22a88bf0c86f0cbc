#include <math.h>
#include <string.h>

#include "client/commands/forecast/show.h"

enum { WIDTH = 800, HEIGHT = 380, LEFT = 84, RIGHT = 780, TOP = 62, BOTTOM = 344, TICKS = 4 };

struct canvas {
    const struct forecast_report *p;
    struct plot_frame frame;
    struct buf *out;
};

static double x_of(const struct canvas *c, size_t index)
{
    return LEFT + (RIGHT - LEFT) * (double)(index - c->frame.first) / (double)(c->frame.n - 1);
}

static double y_of(const struct canvas *c, double value)
{
    return BOTTOM - (BOTTOM - TOP) * (value - c->frame.low) / (c->frame.high - c->frame.low);
}

static void label(const struct canvas *c, double x, double y, const char *attributes, struct phrase text)
{
    text_make_plain(text.text);
    buf_printf(c->out, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (const char *at = text.text; *at; at++)
        strchr("<>&", *at) ? buf_printf(c->out, "&#%d;", *at) : buf_append(c->out, at, 1);
    buf_printf(c->out, "</text>\n");
}

static void draw_axes(const struct canvas *c)
{
    for (size_t tick = 0; tick <= TICKS; tick++) {
        double value = c->frame.low + (c->frame.high - c->frame.low) * (double)tick / TICKS;
        buf_printf(c->out, "<path stroke='#ddd' d='M%d %.1fH%d'/>", LEFT, y_of(c, value), RIGHT);
        label(c, LEFT - 8, y_of(c, value) + 4, "text-anchor='end'", forecast_report_figure(c->p, value));
        size_t index = c->frame.first + (c->frame.n - 1) * tick / TICKS;
        buf_printf(c->out, "<path stroke='#ddd' d='M%.1f %dV%d'/>", x_of(c, index), TOP, BOTTOM + 4);
        label(c, x_of(c, index), BOTTOM + 20, tick == TICKS ? "text-anchor='end'" : "text-anchor='middle'",
              readings_time_shown(c->p->readings, index));
    }
}

/* The forecast and its interval fan out from the last reading. A reading between two gaps shows as a dot. */
static void draw_curves(const struct canvas *c)
{
    const struct forecast_report *p = c->p;
    const struct readings *r = p->readings;
    struct phrase start = phrase_of("M%.1f %.1f", x_of(c, r->n - 1), y_of(c, r->values[r->n - 1]));
    buf_printf(c->out, "<path fill='#e69f00' fill-opacity='.25' d='%s", start.text);
    for (size_t h = 0; h < p->terms.horizon; h++)
        buf_printf(c->out, "L%.1f %.1f", x_of(c, r->n + h), y_of(c, p->high[h]));
    for (size_t h = p->terms.horizon; h-- > 0;)
        buf_printf(c->out, "L%.1f %.1f", x_of(c, r->n + h), y_of(c, p->low[h]));
    buf_printf(c->out,
               "Z'/>\n<g fill='none' stroke-width='2' stroke-linecap='round' stroke-linejoin='round'>\n"
               "<path stroke='#0b4fb3' d='");
    for (size_t i = c->frame.first; i < r->n; i++) {
        bool starts = i == c->frame.first || isnan(r->values[i - 1]);
        if (!isnan(r->values[i]))
            buf_printf(c->out, "%s%.1f %.1f%s", starts ? "M" : "L", x_of(c, i), y_of(c, r->values[i]),
                       starts ? "h0" : "");
    }
    buf_printf(c->out, "'/>\n<path stroke='#b35400' d='%s", start.text);
    for (size_t h = 0; h < p->terms.horizon; h++)
        buf_printf(c->out, "L%.1f %.1f", x_of(c, r->n + h), y_of(c, p->forecast[h]));
    buf_printf(c->out, "'/>\n</g>\n");
}

void forecast_report_draw(const struct forecast_report *p, const char *subject, struct buf *out)
{
    struct canvas c = {p, forecast_report_frame(p), out};
    buf_printf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' role='img' "
        "font-family='sans-serif' font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
        WIDTH, HEIGHT, WIDTH, HEIGHT);
    label(&c, LEFT, 24, "font-size='15' font-weight='bold'",
          phrase_of("%.90s: %s", subject, p->readings->name));
    label(&c, LEFT, 46, "fill='#0b4fb3'", phrase_of("history"));
    label(&c, LEFT + 60, 46, "fill='#b35400'",
          phrase_of("forecast by %s, with its %s interval", forecaster_name(p->terms.method),
                    format_share(p->terms.level).text));
    if (p->readings->dated)
        label(&c, RIGHT, 46, "text-anchor='end'", phrase_of("times in UTC"));
    draw_axes(&c);
    draw_curves(&c);
    buf_printf(out, "</svg>\n");
}
