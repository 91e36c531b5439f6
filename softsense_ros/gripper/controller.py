"""Holds a force or moves to a position, and gives up when the object or the air is lost."""

from collections.abc import Mapping
from math import inf, isfinite
from statistics import fmean

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import CONTACT_FORCE
from softsense_ros.gripper import free_bend
from softsense_ros.gripper.air_line import GLITCH, RESPONSE, AirLine
from softsense_ros.gripper.air_supply import AirSupply
from softsense_ros.gripper.contacts import Contacts, contacts_of
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.force_loop import SETTLED, ForceLoop, Margins
from softsense_ros.gripper.grasp import Grasp
from softsense_ros.gripper.readiness import Readiness
from softsense_ros.gripper.slip import SlipDetector
from softsense_ros.gripper.state import State
from softsense_ros.gripper.targets import Bend, Gap, Remainder

LEAST_FORCE = 2 * CONTACT_FORCE  # N; a lighter hold could not be told from a lost object
FIRM_CONTACT = 0.5  # s; a shorter touch may be noise, and its end is no lost object
ARRIVAL = 0.15  # s near a position, so that passing through it does not count
DOUBTING = 1.25  # times `patience`, until a grasp that gets no further says so
URGENT = 3.0  # times as soon, if a finger loses an object that may have been lifted
LONGEST_STEP = 0.25  # s; the first estimate after a gap must not make up for all of it
CURLING = 0.5  # of `closing_rate`, once the fingertips have met
MOST_HIDDEN = 0.4  # the share of the force that a disagreement about the pressure may hide
BLOCKED = 0.5  # a move that meets a larger share of the force has found an object
RELAXED = 200.0  # Pa; with less left in them, vented fingers open no further
HALT_SETTLING_TIME = 3 * RESPONSE  # s at constant pressure before a halted move's gap is sampled


class GraspController:
    """Takes the orders, and keeps the state. It has no clock.

    A position only ever asks for less pressure than the force allows.
    """

    state: State
    target: Gap | Bend | None

    def __init__(self, settings: ControlSettings, regulators: Mapping[str, str]) -> None:
        """`regulators` names each finger's regulator; fingers may share one."""
        self.settings, self._air = settings, AirSupply(regulators)
        self.readiness = Readiness(settings, self._air)
        """Whether an order could move the fingers now. The orders themselves do not check it."""
        self.release()

    @property
    def pressures(self) -> dict[str, float]:
        """The command for each regulator, in Pa gauge."""
        return {name: line.command for name, line in self._air.lines.items()}

    @property
    def saturated(self) -> bool:
        """Whether a regulator is at `max_pressure`."""
        return max(self.pressures.values()) >= self.settings.max_pressure

    @property
    def trouble(self) -> str:
        """What keeps a regulator's pressure from rising; empty if nothing does."""
        return self._air.trouble

    def check(self, force: float, target: Gap | Bend | None = None) -> None:
        """Refuse a force that cannot be held, or a position that is none."""
        if not LEAST_FORCE <= force <= self.settings.max_force:
            cure = ", or raise max_force" if force > self.settings.max_force else ""
            raise SoftSenseError(
                f"cannot hold {force:g} N; ask for {LEAST_FORCE:g} to "
                f"{self.settings.max_force:g} N{cure}"
            )
        if target and not isfinite(target[-1]):
            raise SoftSenseError(f"cannot move to {target[-1]}; give a finite number")
        if isinstance(target, Bend) and target.finger not in self._air.fingers:
            known = ", ".join(self._air.fingers)
            raise SoftSenseError(f"there is no finger {target.finger!r}; choose from {known}")

    def hold(self, force: float) -> None:
        """Start a grasp, or change the force of this one."""
        self._begin(force, None, State.CLOSING)

    def move(self, target: Gap | Bend, force: float) -> None:
        """Go to a position. If an object is in the way, hold it with `force`."""
        self._begin(force, target, State.MOVING)

    def check_sensors(self) -> None:
        """Bend the fingers once. Only the caller can know that nothing is between them."""
        if self.state is State.CHECKING:
            return
        if self.state.grasping:
            raise SoftSenseError("the sensors can be checked only on air; release the grasp first")
        self.release(State.CHECKING)

    def halt(self) -> None:
        """Stop a move at the delivered pressure, and keep the resulting gap. A hold continues."""
        self._halting, self._halt_duration = not self._held, 0.0

    def release(self, state: State = State.OPEN, reason: str = "") -> None:
        """Vent every finger."""
        self.state, self.force, self.target = state, 0.0, None
        self.reason = reason
        """Why it gave up, or stopped short."""
        self.settled = False
        """Whether it holds with the requested force, or with all that `max_pressure` gives."""
        self._touched_for = self._untouched_for = self._arrived_for = 0.0
        self._doubted_for = self._checked_for = 0.0
        self._halting, self._halt_duration = False, 0.0
        self._let_go()
        self._air.vent()

    def trusts(self, grasp: Grasp, age: float) -> bool:
        """Whether an estimate that is `age` seconds old can be acted on."""
        return grasp.usable and abs(age) <= self.settings.max_age

    def note_regulator(self, name: str, monitor: float | None, refusal: str, dt: float) -> None:
        """Take a regulator's monitor, in Pa gauge, and its reason for giving no air, if any."""
        self._air.lines[name].note_regulator(monitor, refusal, min(dt, LONGEST_STEP))
        self._stop_without_air()

    def update(self, grasp: Grasp, dt: float, age: float = 0.0) -> None:
        """Act on an estimate that is `age` seconds old, and `dt` newer than the last.

        Nothing else raises a pressure, so silence holds them where they are.
        """
        settings = self.settings
        if dt <= 0 or abs(age) > settings.max_age:
            return
        self.readiness.update(grasp)
        dt = min(dt, LONGEST_STEP)
        hiding = MOST_HIDDEN * (self.force or settings.max_force) * settings.pressure_per_newton
        self._air.note_chambers(grasp, dt, min(settings.pressure_tolerance, hiding))
        self._stop_without_air()
        if self.state is State.CHECKING:
            self._bend_freely(grasp, dt)
        elif self.state.grasping and grasp.usable:
            self._drive(grasp, dt, age)
        elif self._held or (self.state.grasping and not self.target):
            self._note_doubt("most of the fingers have no usable estimate", dt)

    def _begin(self, force: float, target: Gap | Bend | None, state: State) -> None:
        self.check(force, target)
        if not self.state.grasping or self.state is State.CHECKING:
            self.release()
        # An order that is merely repeated must not let a drifting hold climb.
        if (force, target) != (self.force, self.target):
            self._loop, self._slip = ForceLoop(self.settings, force), SlipDetector(self.settings)
        self.force, self.target, self.reason = force, target, ""
        self._arrived_for = self._doubted_for = 0.0
        self.settled = self._halting = False
        if self.state is not State.HOLDING:
            self.state = state

    def _let_go(self) -> None:
        """Forget the object."""
        self._held = False
        self._may_be_lifted = False
        """Whether the grasp has settled or stopped short, so that its user may rely on it."""
        self._loop, self._slip = ForceLoop(self.settings, self.force), SlipDetector(self.settings)

    def _stop_without_air(self) -> None:
        if self.state.grasping:
            may_hold = self._held or self.state is State.UNSURE
            if reason := self._air.give_up_failed_lines(self.settings.patience, may_hold):
                self.release(State.STOPPED, reason)

    def _bend_freely(self, grasp: Grasp, dt: float) -> None:
        self._checked_for += dt
        pressing = sum(finger.squeeze > self.settings.default_force for finger in grasp.fingers)
        if 2 * pressing > len(grasp.fingers):
            self.release(State.STOPPED, "the fingers met something; empty the gripper to check it")
        elif self._checked_for >= free_bend.DURATION:
            self.release()
        else:
            for line in self._air.lines.values():
                share = 0.0 if line.failure else free_bend.pressure_share(self._checked_for)
                line.ask(share * self.settings.max_pressure)

    def _drive(self, grasp: Grasp, dt: float, age: float) -> None:
        if not (fed := self._air.steerable(grasp)):
            return
        alone = isinstance(self.target, Bend) or len(self._air.fingers) == 1
        contacts = contacts_of(grasp, fed, held=self._held, alone=alone)
        if self._held:
            self._slip.note(grasp, dt)
        if self._slip.slipped and grasp.aperture == 0:  # they feel only each other
            contacts = contacts._replace(touching=False)
        remainder = self._update_remainder(grasp, dt)
        # Once the object seems to be gone, or the position is unknown, pressing on could only harm.
        gone = self._slip.slipped or (self._held and not contacts.touching)
        disputed = contacts.dispute and self.state is State.UNSURE
        halted = gone or disputed or (self.target and not remainder)
        rise = 0.0 if halted else self._fastest_rise(grasp) * dt
        moved = {}
        for line, own in fed.items():
            margins, highest = self._loop.margins(line, own), line.command
            if self.target is None or self.target.moves(line.fingers):
                moved[line] = margins
                highest = min(highest + rise, self._pressure_limit(line, remainder, age))
            approaching = not any(finger.in_contact for finger in own)
            pressure = self._loop.pressure(
                line, margins, dt, approaching=approaching, may_ease=not self._may_be_lifted
            )
            line.ask(min(pressure, highest))
        firm = contacts.touching and contacts.pressing and not contacts.dispute
        self._touched_for = self._touched_for + dt if firm else 0.0
        if moved:
            self._advance(moved, remainder, contacts.touching, dt)
        if self.state.grasping:
            self._judge(moved, remainder, contacts, dt)

    def _update_remainder(self, grasp: Grasp, dt: float) -> Remainder | None:
        """Return the position error, after advancing a halt by `dt` seconds."""
        if self._halting and grasp.aperture is not None:
            # The estimate lags a moving finger, so a gap sampled in motion would reverse it.
            self._halt_duration += dt
            if self._halt_duration < HALT_SETTLING_TIME:
                return Remainder(0.0, reached=False)
            self.target, self._halting = Gap(grasp.aperture), False
            self._arrived_for = ARRIVAL
        return self.target.remainder(grasp, self.settings) if self.target else None

    def _fastest_rise(self, grasp: Grasp) -> float:
        if isinstance(self.target, Bend) or (self.target and self.target.metres > 0):
            return self.settings.moving_rate
        # Beyond the tips' meeting there is no hurry, and a fast, deep curl can look like contact.
        return self.settings.closing_rate * (CURLING if grasp.aperture == 0 else 1.0)

    def _pressure_limit(self, line: AirLine, remainder: Remainder | None, age: float) -> float:
        """Return the pressure that reaches the position, or `max_pressure` if there is none."""
        # `remainder` is `age` old. Added to the present pressure, it would count the motion since
        # then twice, and the loop would oscillate.
        base = line.delivered if self._halting else line.interpolate_delivered(age)
        correction = remainder.pressure / self.settings.softening(base) if remainder else inf
        return min(base + correction, self.settings.max_pressure)

    def _advance(
        self, moved: dict[AirLine, Margins], remainder: Remainder | None, touching: bool, dt: float
    ) -> None:
        """Change the state as the position is reached, or an object is met or lost."""
        spare = fmean(margins.spare for margins in moved.values())
        self._arrived_for = self._arrived_for + dt if remainder and remainder.reached else 0.0
        opening = remainder is not None and remainder.pressure < 0
        blocked = not self.target or spare < BLOCKED or self.saturated
        relaxed = all(max(line.command, line.delivered) < RELAXED for line in moved)
        if self._arrived_for >= ARRIVAL or (opening and relaxed):  # relaxed is as near as it gets
            self.state, self.reason = State.POSITIONED, ""
            self._let_go()
        elif opening and self._held:
            self.state, self.reason = State.MOVING, ""
            self._let_go()
        elif self._touched_for >= FIRM_CONTACT and blocked and not opening:
            self._held = True
            self.state = self.state if self.state is State.UNSURE else State.HOLDING
        if self.state is State.POSITIONED and not (touching or any(self.pressures.values())):
            self.release()
            return

        near = abs(spare) <= SETTLED or (spare > 0 and self.saturated)
        self.settled = self.state is State.HOLDING and touching and near
        for line, margins in moved.items() if self._held and touching else ():
            self._loop.note_hold(line, margins)
            line.outage = "" if self.settled else line.outage
        full = all(
            line.command >= self.settings.max_pressure and not line.trouble for line in moved
        )
        untouched = (self._held or full) and not touching
        self._untouched_for = self._untouched_for + dt if untouched else 0.0
        if self._untouched_for < self.settings.patience:
            return
        if not self._held:
            self.release(State.EMPTY, "the fingers reached max_pressure and touched nothing")
        elif outage := max(line.outage for line in moved):
            self.release(State.STOPPED, f"the fingers let go, because {outage}")
        else:
            self.release(State.LOST, "the fingers no longer touch the object")

    def _judge(
        self,
        moved: dict[AirLine, Margins],
        remainder: Remainder | None,
        contacts: Contacts,
        dt: float,
    ) -> None:
        """Find what leaves the force in doubt."""
        if self._held and self._untouched_for > GLITCH:
            self._note_doubt("the fingers no longer feel the object", inf)
        elif self._slip.slipped:
            self._note_doubt("the fingers have sprung forward, so the object may be gone", inf)
        elif remainder and (remainder.reached or remainder.pressure < 0):
            self._note_doubt("", dt)
        elif contacts.dispute and (self._held or any(m.spare <= SETTLED for m in moved.values())):
            self._note_doubt(contacts.dispute, dt * (URGENT if self._may_be_lifted else 1.0))
        else:
            doubts = (self._loop.doubt(line, margins) for line, margins in moved.items())
            self._note_doubt(next(filter(None, doubts), ""), dt)
        stopped_short = self.state is State.UNSURE and bool(contacts.touching or contacts.dispute)
        if stopped_short and not self._may_be_lifted:
            self._loop.stop_short()
        self._may_be_lifted |= self.settled or stopped_short

    def _note_doubt(self, doubt: str, dt: float) -> None:
        """A doubt takes as long to clear as to be announced, so that the state does not flicker."""
        longest = DOUBTING * self.settings.patience
        self._doubted_for = min(max(self._doubted_for + (dt if doubt else -dt), 0.0), longest)
        if self._doubted_for >= longest:
            self.state, self.settled = State.UNSURE, False
            self.reason = f"the force cannot be known: {doubt}"
        elif self.state is State.UNSURE and not self._doubted_for:
            self.state, self.reason = State.MOVING if self.target else State.CLOSING, ""
