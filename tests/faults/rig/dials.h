/* What the test shares with the library that it preloads into slipway: a file that both map. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

#define DIALS_VARIABLE "FAULT_DIALS"
constexpr int KILL_PERIOD = 29;

typedef struct {
	_Atomic int64_t ahead_ms; /* added to slipway's clock */
	sem_t jumped;             /* posted when that has grown */
	_Atomic int writes;       /* to the clouds and the store, so far in this life */
	int kill_phase;
	_Atomic int full_from; /* the write from which the disk is full */
	_Atomic int refusals;  /* how many more times it will say so */
	bool tears;            /* in place of that, slipway dies half-way through writing a file */
} Dials;

/* Counts a write, and says whether slipway is to die before it hears of it. */
static inline bool dials_count_write(Dials *dials)
{
	return ++dials->writes % KILL_PERIOD == dials->kill_phase;
}
