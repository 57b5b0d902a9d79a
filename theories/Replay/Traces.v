(** * Divergence in a replay
    Not trusted. A thread's trace is its arrivals and its return. Threads that have diverged stay
    so, and one look at the traces clears a whole execution. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Properties Tables Interleaving.
Import ListNotations.

(** [busy] has the threads whose trace is not empty. *)
Record traces : Type := Traces { by_thread : table (list event); busy : list thread }.

Definition trace_of (known : traces) (t : thread) : list event := get [] (thread_key t) (by_thread known).

Definition is_return (e : event) : bool := match label_of e with Returns => true | _ => false end.
Definition notable (e : event) : bool := match label_of e with Arrives _ _ | Returns => true | _ => false end.

Definition extend_trace (e : event) (known : traces) : traces :=
  if notable e then
    let old := trace_of known (actor e) in
    Traces (put (thread_key (actor e)) (old ++ [e]) (by_thread known))
            (match old with [] => actor e :: busy known | _ => busy known end)
  else known.

Definition round_of (known : traces) (t : thread) (g : group) : nat :=
  length (filter (arrives_in g) (trace_of known t)).

Scheme Equality for collective.

Definition same_place (here there : option meeting) : bool :=
  match here, there with
  | Some m, Some n =>
      Pos.eqb (name_of m) (name_of n) &&& collective_beq (kind_of m) (kind_of n) &&& group_eqb (group_of m) (group_of n)
  | None, None => true
  | _, _ => false
  end.

Fixpoint clash (first second : list (option meeting)) : bool :=
  match first, second with
  | here :: rest, there :: others => if same_place here there then clash rest others else true
  | _, _ => false
  end.

(** The synchronisation points with the thread in a lane of the same warp or, for -1, with one of another warp. *)
Definition outlook (c : contract) (other_lane : Z) : list event -> list (option meeting) :=
  flat_map (fun e =>
    match label_of e with
    | Arrives m _ => match group_of m with Lanes mask => if Z.testbit mask other_lane then [Some m] else []
    | _ => [Some m] end
    | Returns => if early_exit c then [] else [None]
    | _ => []
    end).

Definition all_pairs {A : Type} (test : A -> A -> bool) (all : list A) : bool :=
  forallb (fun x => forallb (test x) all) all.

(** Across warps, the threads of a block fall into a few classes with equal synchronisation points. *)
Definition blocks_agree (c : contract) (known : traces) (members : list thread) : bool :=
  let alike '(t, first) '(u, second) :=
    same_block t u &&& Nat.eqb (length first) (length second) &&& negb (clash first second) in
  all_pairs (fun '(t, first) '(u, second) => negb (same_block t u &&& clash first second))
            (distinct alike (map (fun t => (t, outlook c (-1) (trace_of known t))) members)).

Definition warps_agree (c : contract) (L : launch) (known : traces) (members : list thread) : bool :=
  all_pairs (fun '(t, t_warp, t_lane, first) '(u, u_warp, u_lane, second) =>
               negb ((t_warp =? u_warp)%Z &&& same_block t u &&&
                      clash (outlook c u_lane first) (outlook c t_lane second)))
            (map (fun t => (t, warp L t, lane L t, trace_of known t)) members).

Definition by_block : list thread -> table (list thread) :=
  fold_right (fun t others => put (block_key t 1) (t :: get [] (block_key t 1) others) others) blank.

Lemma in_by_block (all : list thread) (t : thread) : In t all -> In t (get [] (block_key t 1) (by_block all)).
Proof.
  induction all as [|u rest IH]; [easy|]. cbn [by_block fold_right].
  destruct (Pos.eq_dec (block_key t 1) (block_key u 1)) as [same|differs].
  - rewrite <- same, get_put_same. intros [->|listed]; auto using in_eq, in_cons.
  - rewrite get_put_other by easy. now intros [->|listed]; auto.
Qed.

Definition all_agree (c : contract) (L : launch) (known : traces) : bool :=
  forallb (fun '(_, members) => blocks_agree c known members &&& warps_agree c L known members)
          (PositiveMap.elements (by_block (busy known))).

Lemma all_agree_together (c : contract) (L : launch) (known : traces) (t u : thread) :
  all_agree c L known = true -> In t (busy known) -> In u (busy known) -> same_block t u = true ->
  exists members, In t members /\ In u members /\
    blocks_agree c known members = true /\ warps_agree c L known members = true.
Proof.
  intros checked first%in_by_block second%in_by_block together.
  replace (block_key u 1) with (block_key t 1) in second by now apply block_key_iff. unfold get in *.
  destruct PositiveMap.find as [members|] eqn:found; [|easy]. exists members. do 2 (split; [easy|]).
  apply both_true. exact (proj1 (forallb_forall _ _) checked _ (PositiveMap.elements_correct _ _ found)).
Qed.

Definition strays (c : contract) (L : launch) (known : traces) (t : thread) : bool :=
  let with_other t u := flat_map (sync_point c L u) (trace_of known t) in
  existsb (fun u => same_block t u &&& clash (with_other t u) (with_other u t)) (busy known).

Lemma group_eqb_iff (g h : group) : group_eqb g h = true <-> g = h.
Proof. destruct g, h; cbn [group_eqb]; rewrite ?Z.eqb_eq; split; congruence. Qed.

Lemma same_place_spec (here there : option meeting) : reflect (here = there) (same_place here there).
Proof.
  apply iff_reflect. destruct here as [[a b g]|], there as [[d e h]|]; try easy.
  cbn [same_place name_of kind_of group_of].
  rewrite !both_true, Pos.eqb_eq, group_eqb_iff. split.
  - intros [= -> -> ->]. auto using internal_collective_dec_lb.
  - now intros [[-> ->%internal_collective_dec_bl] ->].
Qed.

Lemma clash_iff (first second : list (option meeting)) :
  clash first second = true <->
  exists n here there, here <> there /\ nth_error first n = Some here /\ nth_error second n = Some there.
Proof.
  revert second. induction first as [|x first IH]; intros [|y second];
    try (split; [easy|]; now intros ([|n] & here & there & _ & mine & yours)).
  cbn [clash]. destruct (same_place_spec x y) as [->|differs]; [rewrite IH|]; split; auto.
  - intros [n rest]. now exists (S n).
  - intros ([|n] & here & there & differs & mine & yours); [cbn in *; congruence|now exists n, here, there].
  - now exists 0, x, y.
Qed.

Lemma no_clash_equal (first second : list (option meeting)) :
  length first = length second -> clash first second = false -> first = second.
Proof.
  revert second. induction first as [|x first IH]; intros [|y second] same; try easy. cbn [clash].
  destruct (same_place_spec x y) as [->|]; [|easy]. intros rest. f_equal. auto.
Qed.

Lemma all_pairs_sound {A : Type} {test : A -> A -> bool} {all : list A} (x y : A) :
  all_pairs test all = true -> In x all -> In y all -> test x y = true.
Proof. unfold all_pairs. rewrite forallb_forall. intros checked first%checked. now apply forallb_forall. Qed.

Section Traces.
Variables (c : contract) (L : launch) (G : execution).

Definition are_traces (n : nat) (known : traces) : Prop :=
  forall t, trace_of known t = filter notable (history t (firstn n (events G))) /\
            (trace_of known t = [] \/ In t (busy known)).

Lemma are_traces_start : are_traces 0 (Traces blank []).
Proof. intros t. unfold trace_of. cbn [by_thread]. rewrite get_blank. auto. Qed.

Lemma are_traces_next (n : nat) (e : event) (known : traces) :
  nth_error (events G) n = Some e -> are_traces n known -> are_traces (S n) (extend_trace e known).
Proof.
  intros here valid u. destruct e as [t reply l], (valid u) as [same listed].
  rewrite (history_next u here), filter_app, <- same. unfold extend_trace. cbn [actor].
  destruct notable eqn:kept; [unfold trace_of in *; cbn [by_thread busy]; rewrite get_put_thread|];
    destruct (same_thread_spec t u) as [->|other]; cbn [filter]; rewrite ?kept, ?app_nil_r; split; auto.
  - right. destruct get; [now left|now destruct listed].
  - destruct (get [] (thread_key t) _), listed; auto using in_cons.
Qed.

Variables (n : nat) (known : traces).
Hypothesis valid : are_traces n known.

Lemma round_of_arrivals (t : thread) (g : group) : round_of known t g = arrivals_before G n t g.
Proof.
  unfold round_of, arrivals_before. rewrite (proj1 (valid t)). f_equal. induction history as [|e rest IH]; [easy|].
  cbn [filter]. rewrite <- IH. destruct notable eqn:kept; [easy|]. now destruct e as [u reply []].
Qed.

Lemma in_trace (t : thread) (e : event) :
  In e (trace_of known t) -> actor e = t /\ exists i, i < n /\ nth_error (events G) i = Some e.
Proof.
  rewrite (proj1 (valid t)). intros [[[i found]%In_nth_error own%same_thread_iff]%filter_In _]%filter_In.
  split; [easy|]. exists i. assert (inside : i < length (firstn n (events G))) by (apply nth_error_Some; congruence).
  split; [rewrite firstn_length in inside; lia|]. now rewrite <- (firstn_skipn n (events G)), nth_error_app1.
Qed.

Lemma has_returned (t : thread) :
  existsb is_return (trace_of known t) = true -> exists i, i < n /\ occurs G i t Returns.
Proof.
  intros ([u reply []] & [own (i & before & found)]%in_trace & returning)%existsb_exists; try easy.
  exists i. split; [easy|]. exists reply. now rewrite <- own.
Qed.

Lemma sync_sequence_trace (t u : thread) :
  sync_sequence c L t u (firstn n (events G)) = flat_map (sync_point c L u) (trace_of known t).
Proof.
  unfold sync_sequence. rewrite (proj1 (valid t)). induction history as [|e rest IH]; [easy|].
  cbn [filter flat_map]. rewrite IH. destruct notable eqn:kept; [easy|]. now destruct e as [v reply []].
Qed.

Lemma sync_sequence_outlook (t u : thread) :
  same_block t u = true ->
  sync_sequence c L t u (firstn n (events G)) = outlook c (if warp L t =? warp L u then lane L u
                                                            else -1)%Z (trace_of known t).
Proof.
  intros together. rewrite sync_sequence_trace. unfold outlook. rewrite !flat_map_concat_map. f_equal.
  apply map_ext_in. intros e [own _]%in_trace. unfold sync_point, member. rewrite own, together.
  destruct (label_of e) as [| | |m value| | |]; try easy. destruct (group_of m); [easy|].
  now destruct Z.eqb.
Qed.

Lemma sync_sequence_grows (t u : thread) (m position : nat) (here : option meeting) :
  m <= n -> nth_error (sync_sequence c L t u (firstn m (events G))) position = Some here ->
  nth_error (sync_sequence c L t u (firstn n (events G))) position = Some here /\ In t (busy known).
Proof.
  intros before found. enough (later : nth_error (sync_sequence c L t u (firstn n (events G))) position = Some here).
  { split; [easy|]. rewrite sync_sequence_trace in later. destruct (valid t) as [_ [idle|listed]]; [|easy].
    rewrite idle in later. now destruct position. }
  rewrite <- (firstn_skipn m (firstn n _)), firstn_firstn, Nat.min_l by easy. unfold sync_sequence, history in *.
  rewrite filter_app, flat_map_app, nth_error_app1; [easy|]. apply nth_error_Some. congruence.
Qed.

Lemma blocks_agree_sound (members : list thread) (t u : thread) :
  blocks_agree c known members = true -> In t members -> In u members -> same_block t u = true ->
  clash (outlook c (-1) (trace_of known t)) (outlook c (-1) (trace_of known u)) = false.
Proof.
  unfold blocks_agree. set (alike := fun _ : thread * _ => _) at 2. set (item := fun t : thread => (t, _)).
  intros checked first%(in_map item) second%(in_map item) together.
  set (class := fun x : thread * list (option meeting) => (block_key (fst x) 1, snd x)).
  assert (same_class : forall x y, alike x y = true -> class x = class y).
  { intros [v mine] [w yours] [[near long%Nat.eqb_eq]%both_true equal%negb_true_iff]%both_true.
    apply f_equal2; [now apply block_key_iff|now apply no_clash_equal]. }
  apply (distinct_represents _ _ _ _ same_class) in first as ([v mine] & first & [= near_t ->]).
  apply (distinct_represents _ _ _ _ same_class) in second as ([w yours] & second & [= near_u ->]).
  pose proof (all_pairs_sound _ _ checked first second) as agreed. cbn beta iota in agreed.
  enough (near : same_block v w = true) by (rewrite near in agreed; now apply negb_true_iff).
  apply (block_key_iff _ _ 1 1). rewrite <- near_t, <- near_u. now apply block_key_iff.
Qed.

Lemma all_agree_sound (i : nat) : all_agree c L known = true -> i < n -> ~ diverged c L G i.
Proof.
  intros checked before (t & u & position & here & there & together & differs & first & second).
  apply sync_sequence_grows in first as [first busy_t], second as [second busy_u]; [|easy..].
  destruct (all_agree_together _ _ _ _ _ checked busy_t busy_u together) as (members & has_t & has_u & across & within).
  assert (back : same_block u t = true) by (rewrite same_block_iff in *; lia).
  assert (clashing :=
           proj2 (clash_iff _ _) (ex_intro _ _ (ex_intro _ _ (ex_intro _ _ (conj differs (conj first second)))))).
  rewrite !sync_sequence_outlook, (Z.eqb_sym (warp L u)) in clashing by easy. destruct Z.eqb eqn:same_warp.
  - pose proof (all_pairs_sound _ _ within (in_map _ _ _ has_t) (in_map _ _ _ has_u)) as agreed.
    cbn beta iota in agreed. now rewrite same_warp, together, clashing in agreed.
  - now rewrite (blocks_agree_sound members) in clashing.
Qed.

Lemma strays_sound (t : thread) (i : nat) : strays c L known t = true -> n = S i -> diverged c L G i.
Proof.
  intros (u & _ & [together (position & here & there & clashing)%clash_iff]%both_true)%existsb_exists last.
  exists t, u, position, here, there. now rewrite <- last, !sync_sequence_trace.
Qed.
End Traces.
