/* The regulator board's logic, free of any hardware. docs/serial-protocol.md defines its lines.
 *
 * A port feeds it bytes and the time, and copies `sealed` and `regulator_signal` to its pins. */

#ifndef SOFTSENSE_REGULATOR_H
#define SOFTSENSE_REGULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REGULATOR_TIMEOUT_MS 400u
#define REGULATOR_SLEW_PA_PER_MS 200u
#define REGULATOR_REPORT_MS 20u
#define REGULATOR_LINE_SIZE 80u

/* The value is the first digit after "ITV1030-". */
typedef enum { ITV_4_20_MA = 0, ITV_0_20_MA = 1, ITV_0_5_V = 2, ITV_0_10_V = 3 } ItvInput;

typedef struct {
    ItvInput input;
    uint32_t cap_pa;
    bool sealed; /* whether the dump valve is powered, and so shut */
    uint32_t target_pa;
    uint32_t output_pa;
    uint32_t heard_ms; /* the time of the report that the newest command answered */
    uint32_t updated_ms;
    uint32_t reported_ms;
    uint16_t sequence;
    char line[REGULATOR_LINE_SIZE];
    size_t length;
} Regulator;

/* Starts vented. */
void regulator_init(Regulator *self, ItvInput input, uint32_t cap_pa, uint32_t now_ms);

/* Takes one byte from the host. */
void regulator_receive(Regulator *self, char byte, uint32_t now_ms);

/* Runs the watchdog and the slew limit. Call it every few milliseconds. */
void regulator_update(Regulator *self, uint32_t now_ms);

/* Writes a report into `line` when one is due, and returns its length; otherwise returns 0. */
size_t regulator_report(Regulator *self, uint32_t now_ms, uint32_t monitor_mv,
                        char line[REGULATOR_LINE_SIZE]);

/* What the regulator's input wire must carry, in microvolts or microamperes, rounded down. */
uint32_t regulator_signal(const Regulator *self);

#endif
