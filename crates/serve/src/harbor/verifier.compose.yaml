# Some back ends choose a kernel by whether there is a Compose file. With this one, the verifier
# gets the kind that passed the health check in the agent's container.
services:
  main:
    network_mode: none
