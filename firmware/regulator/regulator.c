#include "regulator.h"

#include <stdio.h>
#include <string.h>

#define CRC_FIELD_SIZE 5u /* "*" and four digits */

static uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* CRC-16/CCITT-FALSE */
static unsigned checksum(const char *text, size_t length) {
    uint16_t crc = 0xFFFFu;
    while (length--) {
        crc ^= (uint16_t)((unsigned)(uint8_t)*text++ << 8);
        for (int bit = 0; bit < 8; bit++) {
            crc = (uint16_t)((unsigned)crc << 1 ^ (crc & 0x8000u ? 0x1021u : 0u));
        }
    }
    return crc;
}

/* Reads a comma and a decimal number of at most 32 bits, and moves `text` past them. */
static bool read_field(const char **text, uint32_t *value) {
    if (**text != ',') {
        return false;
    }
    const char *first = ++*text;
    for (*value = 0; **text >= '0' && **text <= '9'; ++*text) {
        const uint32_t digit = (uint32_t)(**text - '0');
        if (*value > (UINT32_MAX - digit) / 10u) {
            return false;
        }
        *value = *value * 10u + digit;
    }
    return *text != first;
}

static void vent(Regulator *self) {
    self->sealed = false;
    self->target_pa = 0;
    self->output_pa = 0;
}

static void obey(Regulator *self, uint32_t now_ms) {
    if (self->length < 2u + CRC_FIELD_SIZE || self->line[0] != '$') {
        return;
    }
    const char *body = self->line + 1;
    const char *end = self->line + self->length - CRC_FIELD_SIZE;
    char expected[16];
    snprintf(expected, sizeof expected, "*%04X", checksum(body, (size_t)(end - body)));
    if (memcmp(end, expected, CRC_FIELD_SIZE) != 0) {
        return;
    }

    const char *rest = body + 1;
    uint32_t heard_ms, pressure_pa;
    if (*body == 'V' && rest == end) {
        vent(self);
    } else if (*body == 'P' && read_field(&rest, &heard_ms) && read_field(&rest, &pressure_pa) &&
               rest == end) {
        /* A command that sat in a buffer, or dates from before a reset, echoes a stale time. */
        if (now_ms - heard_ms < REGULATOR_TIMEOUT_MS) {
            self->sealed = true;
            self->heard_ms = heard_ms;
            self->target_pa = smaller(pressure_pa, self->cap_pa);
        }
    }
}

void regulator_init(Regulator *self, ItvInput input, uint32_t cap_pa, uint32_t now_ms) {
    *self = (Regulator){
        .input = input, .cap_pa = cap_pa, .updated_ms = now_ms, .reported_ms = now_ms};
}

void regulator_receive(Regulator *self, char byte, uint32_t now_ms) {
    if (byte == '$') {
        self->length = 0; /* so that noise before a command does not spoil it */
    }
    if (byte == '\r' || byte == '\n') {
        obey(self, now_ms);
        self->length = 0;
    } else if (self->length < REGULATOR_LINE_SIZE) {
        self->line[self->length++] = byte;
    }
}

void regulator_update(Regulator *self, uint32_t now_ms) {
    /* A stalled loop earns no larger step. */
    const uint32_t elapsed_ms = smaller(now_ms - self->updated_ms, REGULATOR_REPORT_MS);
    self->updated_ms = now_ms;
    if (now_ms - self->heard_ms >= REGULATOR_TIMEOUT_MS) {
        vent(self);
    }
    self->output_pa =
        smaller(self->target_pa, self->output_pa + elapsed_ms * REGULATOR_SLEW_PA_PER_MS);
}

size_t regulator_report(Regulator *self, uint32_t now_ms, uint32_t monitor_mv,
                        char line[REGULATOR_LINE_SIZE]) {
    if (now_ms - self->reported_ms < REGULATOR_REPORT_MS) {
        return 0;
    }
    self->reported_ms = now_ms;
    size_t length = (size_t)snprintf(
        line, REGULATOR_LINE_SIZE, "$R,%u,%lu,%u,%lu,%lu,%lu,%u", (unsigned)self->sequence++,
        (unsigned long)now_ms, (unsigned)self->sealed, (unsigned long)self->output_pa,
        (unsigned long)monitor_mv, (unsigned long)self->cap_pa, (unsigned)self->input);
    length += (size_t)snprintf(line + length, REGULATOR_LINE_SIZE - length, "*%04X\r\n",
                               checksum(line + 1, length - 1));
    return length;
}

/* Each input's span covers 0 to 500 kPa. */
uint32_t regulator_signal(const Regulator *self) {
    switch (self->input) {
    case ITV_4_20_MA:
        return 4000u + self->output_pa * 4u / 125u;
    case ITV_0_20_MA:
        return self->output_pa / 25u;
    case ITV_0_5_V:
        return self->output_pa * 10u;
    case ITV_0_10_V:
        return self->output_pa * 20u;
    }
    return 0;
}
