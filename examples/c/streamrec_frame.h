/* streamrec frames from C: call these from a suit's SDK. C99, with no other library. */
#ifndef STREAMREC_FRAME_H
#define STREAMREC_FRAME_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define STREAMREC_SENSORS 18
#define STREAMREC_MAX_NAME 200   /* bytes of the performer's name */
#define STREAMREC_MAX_BYTES 1024 /* of a datagram */

/* The order of the quaternions. Rearrange these to match your SDK. */
static const char *const streamrec_sensors[STREAMREC_SENSORS] = {
    "head", "chest", "spine", "hips", "left_shoulder", "left_upper_arm", "left_forearm",
    "left_hand", "right_shoulder", "right_upper_arm", "right_forearm", "right_hand", "left_thigh",
    "left_shin", "left_foot", "right_thigh", "right_shin", "right_foot",
};

static uint8_t *streamrec_text(uint8_t *at, const char *text) {
    size_t size = strlen(text);
    *at++ = 0xd9; /* msgpack: a string of up to 255 bytes */
    *at++ = (uint8_t)size;
    memcpy(at, text, size);
    return at + size;
}

static uint8_t *streamrec_number(uint8_t *at, uint8_t type, uint64_t bits, int size) {
    *at++ = type;
    while (size--) *at++ = (uint8_t)(bits >> 8 * size);
    return at;
}

/* Writes one datagram to `out` and returns its size, or 0 if the name is too long.
 *
 * `rotations` are 18 times w, x, y, z: sensor to world, right-handed, Z up. Give NAN for a sensor
 * that is not tracked. `seq` counts frames, and `t` is the suit's clock in seconds. */
static size_t streamrec_frame(uint8_t out[STREAMREC_MAX_BYTES], const char *performer, uint32_t seq,
                              double t, const float rotations[4 * STREAMREC_SENSORS]) {
    uint8_t *at = out;
    uint64_t time_bits;
    if (strlen(performer) > STREAMREC_MAX_NAME) return 0;
    memcpy(&time_bits, &t, sizeof t);

    *at++ = 0x85; /* a map of five */
    at = streamrec_text(streamrec_text(at, "stream"), performer);
    at = streamrec_number(streamrec_text(at, "seq"), 0xce, seq, 4);
    at = streamrec_number(streamrec_text(at, "t"), 0xcb, time_bits, 8);
    at = streamrec_number(streamrec_text(at, "sensors"), 0xdc, STREAMREC_SENSORS, 2);
    for (int i = 0; i < STREAMREC_SENSORS; i++) at = streamrec_text(at, streamrec_sensors[i]);
    at = streamrec_number(streamrec_text(at, "rotations"), 0xc5, 16 * STREAMREC_SENSORS, 2);
    for (int i = 0; i < 4 * STREAMREC_SENSORS; i++) {
        uint32_t bits;
        memcpy(&bits, &rotations[i], sizeof bits);
        for (int byte = 0; byte < 4; byte++) *at++ = (uint8_t)(bits >> 8 * byte);
    }
    return (size_t)(at - out);
}

#endif
