# %% [markdown]
# # A three-chamber arm, from recordings to a failing sensor
#
# Run this file with `python examples/three_chambers.py`, or one cell at a time in VS Code or in
# Jupyter with Jupytext. It needs the `train` extra, and writes to the current folder.
#
# The arm is simulated. Three pressures bend it in any direction, three flex sensors read the bend,
# and it sometimes presses against a ring. For your own arm, use `ss.read("arm.csv")` or a
# pandas DataFrame instead.

# %%
import softsense_ros as ss
from softsense_ros.simulation.scenarios import simulate

training = simulate(seconds=1200, three_chambers=True, seed=1)
test = simulate(seconds=180, three_chambers=True, seed=2)
print(training)

# %% [markdown]
# ## Train
#
# Inputs drive the arm, sensors answer and may fail, and outputs are what we want to know. Here the
# outputs are the position of the last marker, which is the tip. The printed table sets each
# output's error beside that of a linear fit and of a constant.

# %%
model = ss.train(training, inputs="pressure*", sensors="flex*", outputs="marker_4_*")
model.save("three_chamber_model")
print(model)

# %% [markdown]
# ## Estimate
#
# The estimator reads only the pressures and the flex sensors of a recording that it has not seen.
# Ask for a column in any unit. `estimates.to_pandas()` gives all of them.

# %%
estimator = ss.Estimator.load("three_chamber_model")
estimates = estimator.run(test)
error = estimates["marker_4_x_mm"] - test["marker_4_x_mm"]
print(f"The tip's x is off by {abs(error).mean():.1f} mm on average.")
print(f"{estimates['usable'].mean():.0%} of the estimates are usable.")
estimates.plot(test, "sound.png")

# %% [markdown]
# ## Break a sensor
#
# After a minute, the second flex sensor drifts in one run and freezes in another. A row misleads
# if it is called usable although it is off by more than three of its stated deviations.
# `results.to_pandas()` gives every score.

# %%
results = ss.evaluate(model, test, faults=["clean", "flex_2/drift:0.004@60", "flex_2/stuck@60"])
print(results)
frozen = results[-1]
print("At the end, flex_2 is", frozen.estimates[0]["flex_2_health"][-1])
frozen.estimates[0].plot(frozen.recordings[0], "frozen.png")

# %% [markdown]
# ## Run it live
#
# On a robot, give the estimator one sample at a time, at the rate of the training data. NaN stands
# for a reading that did not arrive. Act on an estimate only while it is `usable`.

# %%
estimator.reset()
for row in test[:100].table(estimator.channels):
    estimate = estimator.step(**dict(zip(estimator.channels, row, strict=True)))
tip, deviation = estimate.value("marker_4_x_mm"), estimate.std("marker_4_x_mm")
print(f"The tip's x is {tip:.1f} ± {deviation:.1f} mm. Usable: {estimate.usable}.")
