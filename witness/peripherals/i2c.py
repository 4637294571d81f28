"""TWIM, as Renode runs it for each access. Only the motion sensor is on the bus, with one sample after each set-up."""

# ruff: noqa: F821  (Renode supplies `request` and `self`)

START_RECEIVING, START_SENDING, STOP, SUSPEND = 0x000, 0x008, 0x014, 0x01C
STOPPED, ERROR, SUSPENDED, LAST_RECEIVED, LAST_SENT = 0x104, 0x124, 0x148, 0x15C, 0x160
RECEIVE_POINTER, SEND_POINTER, SEND_SIZE, ADDRESS = 0x534, 0x544, 0x548, 0x588
SENSORS = {0x19: {0x0F: 0x33, 0x27: 0x08}, 0x1E: {0x4F: 0x40, 0x67: 0x08}}  # each one's id, and "a sample is ready"
SAMPLE = 0x28
PINS_IN, ALL_HIGH, SENSOR_PIN = 0x50000510, 0xFFFFFFFF, 1 << 25

if request.IsInit:
    registers = {}
elif request.IsRead:
    request.Value = registers.get(int(request.Offset), 0)
elif request.Offset in (STOP, SUSPEND):
    registers[STOPPED if request.Offset == STOP else SUSPENDED] = 1
elif request.Offset not in (START_RECEIVING, START_SENDING):
    registers[int(request.Offset)] = int(request.Value)
elif registers.get(ADDRESS) not in SENSORS:
    registers[ERROR] = 1
else:
    bus = self.GetMachine().SystemBus
    if request.Offset == START_SENDING:
        selected = bus.ReadByte(registers[SEND_POINTER]) & 0x7F
        if registers[SEND_SIZE] > 1 or selected == SAMPLE:
            bus.WriteDoubleWord(PINS_IN, ALL_HIGH if selected == SAMPLE else ALL_HIGH ^ SENSOR_PIN)
    else:
        bus.WriteByte(registers[RECEIVE_POINTER], SENSORS[registers[ADDRESS]].get(selected, 0))
    registers.update(dict.fromkeys((STOPPED, SUSPENDED, LAST_RECEIVED, LAST_SENT), 1))
