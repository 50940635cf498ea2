"""From the network's probabilities to labels on the user's own grid."""
