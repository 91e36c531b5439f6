from unittest.mock import Mock

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.task import Future
from std_msgs.msg import Float64
from std_srvs.srv import Trigger


def test_a_callbacks_exception_reaches_the_caller(ros):
    ros.node.create_timer(0.01, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ros.until(lambda: False)


def test_so_does_a_services(ros):
    ros.node.create_service(Trigger, "bug", lambda _request, _response: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ros.call("bug")


def test_what_an_earlier_callback_destroyed_is_not_called(ros):
    heard = []

    def hear_once(message):
        heard.append(message)
        for subscription in subscriptions:
            ros.node.destroy_subscription(subscription)

    subscriptions = [ros.node.create_subscription(Float64, "in", hear_once, 1) for _ in range(2)]
    ros.publisher(Float64, "in").publish(Float64())
    ros.until(lambda: heard and not ros.node.count_subscribers("in"))
    assert len(heard) == 1


def test_a_coroutine_resumes_after_a_plain_callback_has_set_its_future(ros):
    future, results = Future(), []

    async def wait():
        results.append(await future)

    ros.node.executor.create_task(wait)
    ros.node.create_timer(0.1, lambda: future.done() or future.set_result("done"))
    ros.until(lambda: results)
    assert results == ["done"]


def test_a_coroutine_can_be_a_callback(ros):
    heard = []

    async def hear(message):
        heard.append(message.data)

    ros.node.create_subscription(Float64, "in", hear, 1)
    ros.publisher(Float64, "in").publish(Float64(data=2.0))
    ros.until(lambda: heard == [2.0])


@pytest.mark.parametrize("kind", [Trigger, GetParameters])
def test_a_service_answers_in_an_endless_stream_of_messages(ros, kind):
    reply = Mock(side_effect=lambda _request, response: response)
    ros.node.create_service(kind, "service", reply)
    ros.node.create_timer(0.25, lambda: None)
    publisher = ros.node.create_publisher(Float64, "in", 10)
    ros.node.create_subscription(Float64, "in", lambda message: publisher.publish(message), 10)
    ros.until(publisher.get_subscription_count)
    publisher.publish(Float64())
    ros.call("service", kind)
    reply.assert_called_once()


def test_a_guard_condition_is_called(ros):
    called = Mock()
    ros.node.create_guard_condition(called).trigger()
    ros.until(lambda: called.call_count)


def test_a_task_that_a_task_has_made_runs(ros):
    called, create_task = Mock(), ros.node.executor.create_task
    create_task(lambda: create_task(called))
    ros.until(lambda: called.call_count)
