/* Runs slipway in the world while things go wrong around it. Nothing in slipway knows: its calls pass a relay, and a
 * preloaded library stands between it and the disk and the clock. */
#pragma once

#include "world.h"

/* Once, after sandbox_start. */
void faults_init();
/* Starts a life's schedule. Threads race, so a seed gives the same faults at nearly, not exactly, the same calls. */
void faults_begin(unsigned seed);

/* Runs the command once, with faults if allowed, and checks that the world is safe. False if it did not succeed, which
 * it may only do after a fault. */
bool faults_run(const char *const *arguments, bool allowed);

/* Has a write taken effect after slipway gave up on it, since this was last asked? */
bool faults_wrote_late();

/* Every command, fault and output of this life. */
const char *faults_story();
/* Prints how often each fault has struck, and says whether all have. */
bool faults_tally();
