/* The parts of a run that are timed. simulation.c names them. */
#ifndef EPISIM_PHASES_H
#define EPISIM_PHASES_H

enum {
    PHASE_BUFFERS,
    PHASE_MAKE_VISITS,
    PHASE_MOVE_VISITS,
    PHASE_UNPACK,
    PHASE_GROUP,
    PHASE_TRANSMIT,
    PHASE_HEALTH,
    PHASE_OUTPUT,
    PHASE_COUNT
};

#endif
