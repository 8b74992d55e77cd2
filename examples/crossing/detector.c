/* Reports whether a train is on the track. */
#include "tioco.h"

#define HOLD (2050 * TIOCO_MS)

int main(int argc, char **argv) {
    static struct tioco t;
    int64_t clear_at = TIOCO_NEVER;
    enum tioco_event event;

    tioco_open(&t, argc, argv);
    while ((event = tioco_receive(&t, clear_at)) != TIOCO_END) {
        if (event == TIOCO_TIMEOUT) {
            tioco_emit(&t, "sensed Clear");
            clear_at = TIOCO_NEVER;
        } else if (tioco_is(&t, "approach", 0)) {
            if (clear_at == TIOCO_NEVER) tioco_emit(&t, "sensed Occupied");
            clear_at = TIOCO_NEVER;
        } else if (tioco_is(&t, "leave", 0)) {
            clear_at = tioco_now(&t) + HOLD;
        }
    }
    tioco_close(&t);
    return 0;
}
