/* Turns the barrier a degree at a time, and reports when it is at either end. */
#include "tioco.h"

#define UPRIGHT 90
#define PER_DEGREE (55 * TIOCO_MS)

int main(int argc, char **argv) {
    static struct tioco t;
    int angle = UPRIGHT, goal = UPRIGHT;
    int64_t step_at = TIOCO_NEVER;
    enum tioco_event event;

    tioco_open(&t, argc, argv);
    while ((event = tioco_receive(&t, step_at)) != TIOCO_END) {
        if (event == TIOCO_INPUT) {
            goal = tioco_is(&t, "lower", 0) ? 0 : UPRIGHT;
            step_at = tioco_now(&t);
        } else {
            angle += angle < goal ? 1 : -1;
            if (angle == goal) tioco_emit(&t, "%s", goal == 0 ? "down" : "up");
        }
        step_at = angle == goal ? TIOCO_NEVER : step_at + PER_DEGREE;
    }
    tioco_close(&t);
    return 0;
}
