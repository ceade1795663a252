# A small house, made of Home Assistant's own integrations.
homeassistant:
  name: Test house
  time_zone: Europe/Berlin
  unit_system: metric
api:
websocket_api:
onboarding:
config:
history:
recorder: {commit_interval: 0}

input_boolean:
  heater: {name: Heater relay}
  radio_power: {name: Radio relay}
  porch: {name: Porch relay}
input_number:
  radio_volume: {name: Radio dial, min: 0, max: 1, step: 0.01, initial: 0.2}
  blind: {name: Blind motor, min: 0, max: 100, initial: 100}

template:
  - light:
      - {name: Kitchen Light, unique_id: kitchen_light, turn_on: [], turn_off: [], set_level: []}
      - {name: Counter Strip, unique_id: counter_strip, turn_on: [], turn_off: [], set_level: [], set_rgb: []}
      - {name: Desk Lamp, unique_id: desk_lamp, turn_on: [], turn_off: []}
      - {name: Floor Lamp, unique_id: floor_lamp, turn_on: [], turn_off: []}
      - {name: Küche Süd, unique_id: kueche, turn_on: [], turn_off: []}
      - {name: Attic Light, unique_id: attic, availability: "{{ false }}", turn_on: [], turn_off: []}
      - {name: Stuck Light, unique_id: stuck, state: "{{ false }}", turn_on: [], turn_off: []}
      # Like a radio device, it reports its new state some time after the command has returned.
      - name: Porch Light
        unique_id: porch
        state: "{{ is_state('input_boolean.porch', 'on') }}"
        turn_on: [{action: script.turn_on, target: {entity_id: script.porch_later}}]
        turn_off: [{action: input_boolean.turn_off, target: {entity_id: input_boolean.porch}}]
  - switch:
      - {name: Coffee Maker, unique_id: coffee, turn_on: [], turn_off: []}
      - {name: Gate Opener, unique_id: gate, turn_on: [], turn_off: []}
  - fan:
      - {name: Ceiling Fan, unique_id: fan, turn_on: [], turn_off: [], set_percentage: [], speed_count: 3}
  - cover:
      - name: Bedroom Blind
        unique_id: blind
        device_class: blind
        position: "{{ states('input_number.blind') | int }}"
        set_cover_position:
          - {action: input_number.set_value, target: {entity_id: input_number.blind}, data: {value: "{{ position }}"}}
      - {name: Carport, unique_id: carport, device_class: garage, open_cover: [], close_cover: []}
  - lock:
      - {name: Front Door, unique_id: front_door, lock: [], unlock: []}
  - alarm_control_panel:
      - {name: House Alarm, unique_id: alarm, code_arm_required: false, arm_away: [], arm_home: [], disarm: []}
  - sensor:
      - {name: Hall Temperature, unique_id: hall, state: "19.5", unit_of_measurement: "°C", device_class: temperature}

climate:
  - platform: generic_thermostat
    name: Thermostat
    heater: input_boolean.heater
    target_sensor: sensor.hall_temperature
    target_temp: 18
    initial_hvac_mode: "off"

media_player:
  - platform: universal
    name: Radio
    state_template: "{{ states('input_boolean.radio_power') }}"
    attributes: {volume_level: input_number.radio_volume}
    commands:
      turn_on: {action: input_boolean.turn_on, target: {entity_id: input_boolean.radio_power}}
      turn_off: {action: input_boolean.turn_off, target: {entity_id: input_boolean.radio_power}}
      volume_set:
        action: input_number.set_value
        target: {entity_id: input_number.radio_volume}
        data: {value: "{{ volume_level }}"}

scene:
  - {name: Reading, entities: {light.desk_lamp: "on", light.floor_lamp: "on"}}
  - {name: Welcome, entities: {light.desk_lamp: "on", lock.front_door: unlocked}}

script:
  porch_later:
    alias: Delayed relay
    sequence: [{delay: 0.5}, {action: input_boolean.turn_on, target: {entity_id: input_boolean.porch}}]
  brew:
    alias: Brew
    sequence: [{action: switch.turn_on, target: {entity_id: switch.coffee_maker}}]
