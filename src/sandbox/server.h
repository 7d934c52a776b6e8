/* HTTP on loopback, and the requests that a fault keeps waiting. */
#pragma once

#include <slipway/base/error.h>

/* Port 0 is any free one. */
Error *server_start(int port);
int server_port();
/* Waits for something to do, and does it. */
void server_turn();

int server_held();
/* Lets held requests go on; without proceed, closes their connections instead. */
void server_release(bool proceed);
