#include "client/commands/job/terminal.h"

#include <sys/ioctl.h>
#include <sys/ttydefaults.h>
#include <unistd.h>

enum { ESCAPES = 3 };

struct window_size terminal_size(void)
{
    struct winsize size;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
            return (struct window_size){size.ws_row, size.ws_col};
    return (struct window_size){24, 80};
}

void terminal_hand_over(struct terminal *t)
{
    if (t->raw || tcgetattr(STDIN_FILENO, &t->before) < 0)
        return;
    struct termios modes = t->before;
    cfmakeraw(&modes);
    t->raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &modes) == 0;
}

void terminal_restore(struct terminal *t)
{
    if (t->raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &t->before);
    t->raw = false;
}

bool terminal_escapes(struct terminal *t, struct bytes typed)
{
    bool escapes = false;
    for (size_t i = 0; t->raw && i < typed.size; i++) {
        t->escapes = typed.data[i] == CTRL(']') ? t->escapes + 1 : 0;
        escapes |= t->escapes == ESCAPES;
    }
    return escapes;
}
