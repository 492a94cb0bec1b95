/* A run's loss.svg. */
#pragma once

#include "trainer/run_folder/metrics.h"

/* Draws the training and held-out losses, and replaces the folder's plot with them. */
bool loss_plot_save(const Metrics *metrics, const char *folder, Error *error);
