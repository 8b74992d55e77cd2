/* The lamp of lamp.tio, as a loop around one timer. */
#include "tioco.h"

int main(int argc, char **argv) {
    static struct tioco t;
    enum { DARK, LIT, FADING } state = DARK;
    int64_t timer = TIOCO_NEVER;
    enum tioco_event event;

    tioco_open(&t, argc, argv);
    while ((event = tioco_receive(&t, timer)) != TIOCO_END) {
        if (event == TIOCO_TIMEOUT && state == LIT) {
            tioco_emit(&t, "blink");
            state = FADING;
            timer += 100 * TIOCO_MS;
        } else if (event == TIOCO_TIMEOUT) {
            tioco_emit(&t, "off");
            state = DARK;
            timer = TIOCO_NEVER;
        } else if (tioco_is(&t, "press", 1)) {
            if (state == DARK) tioco_emit(&t, "on");
            state = LIT;
            timer = tioco_now(&t) + atoi(t.args[0]) * TIOCO_S;
        }
    }
    tioco_close(&t);
    return 0;
}
