/* Devices, for the other files of the device layer. */

#ifndef UTIL_ACCEL_DEVICE_H
#define UTIL_ACCEL_DEVICE_H

#include "util/accel/backend.h"

/* Opens it, if this is the first place there. */
accel_status_t accel_device_of(const accel_place_t *place, accel_device_t **found);

/* True if the event has ended, when it is released and set to NULL; or if it is NULL. */
bool accel_device_poll(accel_device_t *device, void **event, bool wait, accel_status_t *status);

#endif
