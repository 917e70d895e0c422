version: 1
name: libero_stove
instruction: turn on the stove and put the moka pot on it
stages:
  - name: turn_on_stove
    instruction: turn on the stove
    holds_until: place_pot
  - name: pick_pot
    instruction: pick up the moka pot
  - name: place_pot
    instruction: put the moka pot on the stove
