# /// script
# [tool.skillsyncd]
# calls = ["control_device"]
# ///
"""When the door opens after midnight, turn on the hall light.

Run `skillsyncd setup home` first, and use the names of your own devices.
"""

from datetime import datetime

from skillsyncd import call, routine

DAWN = 6


@routine(home="binary_sensor.front_door", missed="skip")
async def hall_light(new: str) -> str:
    """Light the hall for whoever comes home at night."""
    if new != "on" or datetime.now().hour >= DAWN:
        return "Nothing to do."
    return await call("control_device", action="turn_on", name="hall light")
