/* Runs the PSoC port and the core natively, for ctypes. */

static int variant;
#define REGULATOR_INPUT ((ItvInput)variant)
#define main psoc_main
#include "main.c"

void boot(int input, uint32_t time_ms) {
    variant = input;
    now_ms = time_ms;
    start();
}

size_t run(const char *received, size_t size, uint32_t time_ms, char *sent) {
    incoming = received;
    incoming_left = size;
    outgoing = sent;
    now_ms = time_ms;
    do {
        poll();
    } while (incoming_left || report_sent < report_length);
    return (size_t)(outgoing - sent);
}

/* The core alone, called in the order that the emulator's board follows. */
size_t run_core(const char *received, size_t size, uint32_t time_ms, uint32_t mv, char *sent) {
    for (size_t i = 0; i < size; i++) {
        regulator_receive(&regulator, received[i], time_ms);
    }
    regulator_update(&regulator, time_ms);
    return regulator_report(&regulator, time_ms, mv, sent);
}

uint32_t core_signal(void) { return regulator_signal(&regulator); }
